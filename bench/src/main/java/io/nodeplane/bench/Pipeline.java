package io.nodeplane.bench;

import io.nodeplane.core.sync.SyncContext;
import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.event.EventRecorder;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.core.source.ApiObject;
import io.nodeplane.core.source.InformerHandler;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.core.sync.FamilySync;
import io.nodeplane.core.sync.Inbox;
import io.nodeplane.core.sync.SyncEngine;
import io.nodeplane.core.sync.SyncMetrics;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.DryRun;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.lab.Network;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** The proxy from an informer's handler to a backend, driven one step at a time. */
final class Pipeline {
    private static final ProxySettings SETTINGS = new ProxySettings(
            Network.NODE_NAME,
            Optional.empty(),
            new LocalDetector.ClusterCidr(List.of(Cidr.parse("10.128.0.0/10"))),
            false,
            14,
            List.of(),
            false,
            true,
            true);

    private final Inbox inbox;
    private final InformerHandler handler;
    private final SyncEngine engine;

    Pipeline(Function<Driver, Backend> mode, OutputStream restoreInput) {
        PrometheusRegistry registry = new PrometheusRegistry();
        ProxyHealth health = new ProxyHealth(Set.of(IpFamily.IPV4), Duration.ofMinutes(1), System::nanoTime);
        SyncMetrics metrics = new SyncMetrics(registry);
        Backend backend = mode.apply(
                new Driver(new DryRun(IpFamily.IPV4, Flavor.NFT, restoreInput), new IptablesMetrics(registry)));
        SyncContext context = SyncContext.real(health, metrics, new EventRecorder("", _ -> {}), Duration.ofSeconds(30));
FamilySync family = new FamilySync(IpFamily.IPV4, backend, List.of(), context);
        inbox = new Inbox(health, metrics);
        handler = new InformerHandler(inbox);
        engine = new SyncEngine(
                SETTINGS,
                List.of(family),
                Set::of, context);
    }

    void start(List<ApiObject> listed) {
        listed.forEach(handler::onAdd);
        inbox.accept(List.of(
                new ClusterEvent.NodeSet(new Node("zone-a", List.of(), List.of(), true)), new ClusterEvent.Listed()));
        sync();
    }

    void change(ApiObject object) {
        handler.onUpdate(object, object);
        sync();
    }

    private void sync() {
        if (!engine.syncProxyRules(inbox.drain())) {
            throw new IllegalStateException("the benchmark's change changed nothing");
        }
    }
}
