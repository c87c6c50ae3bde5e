package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.event.ProxyEventRecorder;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.core.sync.Audit;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.core.sync.EventQueue;
import io.nodeplane.core.sync.FamilySync;
import io.nodeplane.core.sync.Standby;
import io.nodeplane.core.sync.SyncContext;
import io.nodeplane.core.sync.SyncEngine;
import io.nodeplane.core.sync.SyncMetrics;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** The real engine and backend, on a model kernel. */
final class ModelNode {
    private static final ProxySettings SETTINGS = new ProxySettings(
            "here",
            Optional.empty(),
            Optional.empty(),
            new LocalDetector.ClusterCidr(List.of(Cidr.parse("10.244.0.0/16"), Cidr.parse("fd00:244::/64"))),
            false,
            14,
            List.of(),
            false,
            true,
            true);

    private final AtomicLong now = new AtomicLong();
    private final Dataplane dataplane;
    private final SyncEngine engine;
    private final EventQueue queue;
    private final Standby standby;

    private ModelNode(ModelKernel kernel) {
        IpFamily family = kernel.rules.family();
        PrometheusRegistry registry = new PrometheusRegistry();
        ProxyEventRecorder events = new ProxyEventRecorder("here", _ -> {});
        Driver driver = new Driver(kernel.rules, new IptablesMetrics(registry));
        dataplane = new IpvsBackend(kernel.connect(), driver, IpvsSettings.DEFAULTS, Set::of, events).dataplane();
        SyncContext context = new SyncContext(
                new ProxyHealth(Set.of(family), Duration.ofMinutes(1), now::get),
                new SyncMetrics(registry),
                events,
                Duration.ofSeconds(30),
                Runnable::run,
                now::get,
                now::get);
        engine = new SyncEngine(
                SETTINGS, List.of(new FamilySync(family, dataplane, List.of(), List.of(), context)), Set::of, context);
        queue = new EventQueue(context.health(), context.metrics());
        standby = new Standby(queue, engine, context.health(), () -> true);
    }

    static ModelNode started(ModelKernel kernel, Collection<ClusterEvent> state) {
        ModelNode node = new ModelNode(kernel);
        node.sync(Stream.concat(state.stream(), Stream.of(new ClusterEvent.Listed()))
                .toList());
        return node;
    }

    /** A process that is prepared to take over from another. */
    static ModelNode standingBy(ModelKernel kernel, List<ClusterEvent> state) {
        ModelNode node = new ModelNode(kernel);
        node.queue.accept(List.of(new ClusterEvent.Listed()));
        for (List<ClusterEvent> events = state; !node.follow(events); ) {
            events = List.of();
        }
        return node;
    }

    /** Returns whether it is prepared. */
    boolean follow(List<ClusterEvent> events) {
        now.addAndGet(Duration.ofSeconds(1).toNanos());
        queue.accept(events);
        return standby.follow();
    }

    /** The kernel of a new node after its first sync. */
    static ModelKernel coldStart(IpFamily family, Collection<ClusterEvent> state) {
        ModelKernel kernel = new ModelKernel(family);
        started(kernel, state);
        return kernel;
    }

    /** Enough time passes first for any retry to be due. It does no periodic work, so no audit covers up a mistake. */
    void sync(List<ClusterEvent> events) {
        now.addAndGet(Duration.ofSeconds(10).toNanos());
        engine.syncProxyRules(events);
    }

    /** Lets two minutes pass, in which every check and retry comes round. */
    void idle() {
        for (int i = 0; i < 12; i++) {
            engine.runPeriodicWork();
            sync(List.of());
        }
    }

    /** The backend's own periodic work, without the audits. The first call looks at the draining servers. */
    void tendBackend() throws IOException {
        dataplane.backend().runPeriodicWork();
    }

    Optional<String> quickCheck() throws IOException {
        return dataplane.drift().checkNow();
    }

    Audit audit() {
        return dataplane.drift().audit();
    }
}
