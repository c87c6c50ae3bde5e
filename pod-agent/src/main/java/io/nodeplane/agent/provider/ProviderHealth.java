package io.nodeplane.agent.provider;

import io.fabric8.kubernetes.api.model.NodeStatus;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.provider.PodProvider;
import io.nodeplane.provider.ProviderNode;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts the provider, pings it, and keeps what it last said of the Node. */
public final class ProviderHealth {
    private static final Logger log = LoggerFactory.getLogger(ProviderHealth.class);

    /**
     * The result of one check.
     *
     * @param status the last that the provider gave, with the agent's capacity where it names none. Empty if it never has
     * @param problem why the Node is not ready, if so
     */
    public record Report(Optional<NodeStatus> status, Optional<String> problem) {}

    private final PodProvider provider;
    private final ProviderNode node;
    private final Capacity fallback;
    private final Duration period;
    private final Runnable onChange;
    private final Loop loop = new Loop("check the pod provider", this::check);
    private volatile Optional<Report> report = Optional.empty();
    private boolean started;

    /** The listener must not block. */
    public ProviderHealth(
            PodProvider provider, ProviderNode node, Capacity fallback, Duration period, Runnable onChange) {
        this.provider = provider;
        this.node = node;
        this.fallback = fallback;
        this.period = period;
        this.onChange = onChange;
    }

    /** A built-in provider that cannot start ends the process. Any other only makes the Node NotReady. */
    public void start() throws IOException, InterruptedException {
        if (provider instanceof BuiltInProvider) {
            provider.start(node);
            started = true;
        }
        loop.start();
    }

    public void wake() {
        loop.wake();
    }

    /** Empty until the first check has ended. */
    public Optional<Report> report() {
        return report;
    }

    /** Empty until the provider has started and has described the Node. */
    public Optional<NodeStatus> status() {
        return report.flatMap(Report::status);
    }

    private Duration check() throws InterruptedException {
        Optional<NodeStatus> status = status();
        Optional<String> problem = Optional.empty();
        try {
            if (!started) {
                provider.start(node);
                started = true;
            }
            if (status.isEmpty() && !(provider instanceof BuiltInProvider)) {
                var _ = provider.list(); // No pod is admitted before this works, so the Node must not look ready.
            }
            status = Optional.of(withCapacity(provider.nodeStatus()));
            provider.ping();
        } catch (IOException | RuntimeException e) {
            problem = Optional.of(Failures.describe(e));
        }
        Optional<Report> next = Optional.of(new Report(status, problem));
        if (!next.equals(report)) {
            if (!problem.equals(report.flatMap(Report::problem))) {
                problem.ifPresent(why -> log.warn("Node {} is not ready: {}", node.name(), why));
            }
            report = next;
            onChange.run();
        }
        return period;
    }

    private NodeStatus withCapacity(NodeStatus status) {
        ResourceList given = ResourceList.of(status.getCapacity());
        status.setCapacity(fallback.total().overriddenBy(given).toQuantities());
        status.setAllocatable(fallback.allocatable()
                .overriddenBy(given)
                .overriddenBy(ResourceList.of(status.getAllocatable()))
                .toQuantities());
        return status;
    }
}
