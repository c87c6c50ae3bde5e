package io.nodeplane.agent.provider;

import io.nodeplane.agent.summary.Summary;
import io.nodeplane.provider.PodProvider;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.IOException;
import java.util.Set;

/**
 * A provider that is part of nodeplane and looks after the machine itself, and so does more than the public API can ask for.
 *
 * <p>It is handed every pod, also one that is refused or must wait, and words the whole status itself. Its handles are
 * {@code ManagedPod}s, which tell it what the agent has decided. Its calls have no time limit.
 */
public interface BuiltInProvider extends PodProvider {
    /** The node has a credential, so the API server may be asked. */
    void connect();

    /** The Node object has changed. It must not block. */
    void nodeChanged();

    /** Every source has been read, so a pod that none lists is an orphan. It must not block. */
    void allPodsAreKnown();

    boolean isShuttingDown();

    /** The resources of device plugins, of which the provider itself refuses a shortage. */
    Set<String> deviceResources();

    /** Without storage, no directory is walked. */
    Summary summarise(boolean withStorage) throws IOException, InterruptedException;

    /** The series of {@code /metrics/cadvisor}. */
    MetricSnapshots containerMetrics() throws IOException;

    /** The series of {@code /metrics/probes}. */
    MetricSnapshots probeMetrics();
}
