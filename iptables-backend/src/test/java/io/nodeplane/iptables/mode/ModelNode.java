package io.nodeplane.iptables.mode;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.event.ProxyEventRecorder;
import io.nodeplane.core.explain.ExplainQuery;
import io.nodeplane.core.explain.Explainer;
import io.nodeplane.core.explain.Explanation;
import io.nodeplane.core.explain.UnanswerableException;
import io.nodeplane.core.health.HealthCheckPorts;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.health.ProxyProblems;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.core.sync.FamilySync;
import io.nodeplane.core.sync.SyncContext;
import io.nodeplane.core.sync.SyncEngine;
import io.nodeplane.core.sync.SyncMetrics;
import io.nodeplane.http.HttpLimits;
import io.nodeplane.http.HttpServer;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.kube.event.Event;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** The real engine and backend, on model tables. */
final class ModelNode {
    private static final HttpServer SERVER = new HttpServer(HttpLimits.forThisProcess());

    static final String ADDRESS = "192.168.0.1";

    private static final ProxySettings SETTINGS = new ProxySettings(
            "here",
            Optional.empty(),
            Optional.empty(),
            new LocalDetector.ClusterCidr(List.of(Cidr.parse("10.244.0.0/16"))),
            false,
            14,
            List.of(),
            false,
            true,
            true);

    private final AtomicLong now = new AtomicLong();
    final List<Event> events = new ArrayList<>();
    boolean sourceIsUp = true;
    private final ProxyHealth health = new ProxyHealth(Set.of(IpFamily.IPV4), Duration.ofMinutes(1), now::get);
    private final SyncEngine engine;

    ModelNode(ModelTables tables) {
        PrometheusRegistry registry = new PrometheusRegistry();
        Dataplane dataplane =
                IptablesBackend.dataplane(new Driver(tables, new IptablesMetrics(registry)), new DryRunKernel());
        SyncContext context = new SyncContext(
                health,
                new SyncMetrics(registry),
                new ProxyEventRecorder("here", events::add),
                Duration.ofSeconds(30),
                Runnable::run,
                now::get,
                now::get);
        engine = new SyncEngine(
                SETTINGS,
                List.of(new FamilySync(IpFamily.IPV4, dataplane, List.of(), List.of(), context)),
                Set::of,
                context);
    }

    static ModelNode started(ModelTables tables, Collection<ClusterEvent> state) {
        ModelNode node = new ModelNode(tables);
        node.sync(Stream.concat(state.stream(), Stream.of(new ClusterEvent.Listed()))
                .toList());
        return node;
    }

    /** The node has the one address {@link #ADDRESS}. */
    List<Explanation> explain(String question) throws UnanswerableException {
        return new Explainer(
                        engine.view(),
                        new ProxyProblems(
                                health,
                                new HealthCheckPorts(SERVER, health, new ProxyEventRecorder("here", events::add)),
                                () -> sourceIsUp),
                        SETTINGS,
                        () -> Set.of(IpAddress.parse(ADDRESS)),
                        false)
                .answer(ExplainQuery.parse(question));
    }

    List<Service> services() {
        return engine.view().services();
    }

    void readAhead() {
        engine.readAhead();
    }

    boolean isLive() {
        return health.isLive();
    }

    /** Lets two minutes pass, in which every check and retry comes round. */
    void idle() {
        for (int i = 0; i < 12; i++) {
            engine.runPeriodicWork();
            sync(List.of());
        }
    }

    void pass(Duration time) {
        now.addAndGet(time.toNanos());
        engine.runPeriodicWork();
        engine.syncProxyRules(List.of());
    }

    /** Enough time passes first for any retry to be due. */
    void sync(List<ClusterEvent> events) {
        now.addAndGet(Duration.ofSeconds(10).toNanos());
        engine.syncProxyRules(events);
    }
}
