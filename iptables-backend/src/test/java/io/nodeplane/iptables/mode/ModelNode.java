package io.nodeplane.iptables.mode;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.event.EventRecorder;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.core.sync.FamilySync;
import io.nodeplane.core.sync.SyncEngine;
import io.nodeplane.core.sync.SyncMetrics;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** The real engine and backend, on model tables. */
final class ModelNode {
    private static final ProxySettings SETTINGS = new ProxySettings(
            "here",
            Optional.empty(),
            new LocalDetector.ClusterCidr(List.of(Cidr.parse("10.244.0.0/16"))),
            false,
            14,
            List.of(),
            false,
            true,
            true);

    private final AtomicLong now = new AtomicLong();
    private final SyncEngine engine;

    ModelNode(ModelTables tables) {
        PrometheusRegistry registry = new PrometheusRegistry();
        Backend backend = new IptablesBackend(new Driver(tables, new IptablesMetrics(registry)), new DryRunKernel());
        ProxyHealth health = new ProxyHealth(Set.of(IpFamily.IPV4), Duration.ofMinutes(1), now::get);
        FamilySync family =
                new FamilySync(IpFamily.IPV4, backend, List.of(), health, new SyncMetrics(registry), now::get);
        engine = new SyncEngine(
                SETTINGS,
                List.of(family),
                Set::of,
                new EventRecorder("here", _ -> {}),
                Duration.ofSeconds(30),
                now::get);
    }

    static ModelNode started(ModelTables tables, Collection<ClusterEvent> state) {
        ModelNode node = new ModelNode(tables);
        node.sync(Stream.concat(state.stream(), Stream.of(new ClusterEvent.Listed()))
                .toList());
        return node;
    }

    /** Enough time passes first for any retry to be due. */
    void sync(List<ClusterEvent> events) {
        now.addAndGet(Duration.ofSeconds(10).toNanos());
        engine.syncProxyRules(events);
    }
}
