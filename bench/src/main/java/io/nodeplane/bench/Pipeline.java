package io.nodeplane.bench;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.event.ProxyEventRecorder;
import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.core.sync.EventQueue;
import io.nodeplane.core.sync.FamilySync;
import io.nodeplane.core.sync.SyncContext;
import io.nodeplane.core.sync.SyncEngine;
import io.nodeplane.core.sync.SyncMetrics;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.DryRunTools;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.iptables.mode.DryRunKernel;
import io.nodeplane.iptables.mode.IptablesBackend;
import io.nodeplane.iptables.mode.KernelFeatures;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.mode.IpvsBackend;
import io.nodeplane.ipvs.mode.IpvsSettings;
import io.nodeplane.lab.Network;
import io.nodeplane.nftables.mode.NftablesMode;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The proxy from its inbox to a backend, driven one step at a time. */
final class Pipeline {
    static final Node NODE = new Node("zone-a", List.of(), List.of(), true);

    static final ProxySettings SETTINGS = new ProxySettings(
            Network.NODE_NAME,
            Optional.empty(),
            Optional.empty(),
            new LocalDetector.ClusterCidr(List.of(Cidr.parse(Workload.POD_CIDR))),
            false,
            14,
            List.of(),
            false,
            true,
            true);

    private final EventQueue queue;
    private final SyncEngine engine;
    private long applied;

    Pipeline(Dataplane dataplane) {
        PrometheusRegistry registry = new PrometheusRegistry();
        ProxyHealth health = new ProxyHealth(Set.of(IpFamily.IPV4), Duration.ofMinutes(1), System::nanoTime);
        SyncMetrics metrics = new SyncMetrics(registry);

        SyncContext context = SyncContext.real(health, metrics, noEvents(), Duration.ofSeconds(30), System::nanoTime);
        FamilySync family = new FamilySync(IpFamily.IPV4, dataplane, List.of(), List.of(_ -> applied++), context);
        queue = new EventQueue(health, metrics);
        engine = new SyncEngine(SETTINGS, List.of(family), Set::of, context);
    }

    /** With a kernel that takes everything. */
    static Pipeline dryRun(String mode) {
        OutputStream nowhere = OutputStream.nullOutputStream();
        Iptables tools = new DryRunTools(IpFamily.IPV4, Flavor.NFT, nowhere);
        return new Pipeline(
                switch (mode) {
                    case "ipvs" -> ipvs(tools, IpvsKernel.dryRun(nowhere));
                    case "nftables" -> NftablesMode.dryRun(IpFamily.IPV4, noEvents());
                    default -> iptables(tools, new DryRunKernel());
                });
    }

    static Dataplane iptables(Iptables tools, KernelFeatures kernel) {
        return IptablesBackend.dataplane(driver(tools), kernel);
    }

    static Dataplane ipvs(Iptables tools, IpvsKernel kernel) {
        return new IpvsBackend(kernel, driver(tools), IpvsSettings.DEFAULTS, Set::of, noEvents()).dataplane();
    }

    void start(List<ClusterEvent> listed) {
        queue.accept(listed);
        queue.accept(List.of(new ClusterEvent.NodeSet(NODE), new ClusterEvent.Listed()));
        sync();
    }

    /** Takes so many changes, each on its own as a watch delivers them, and syncs once. */
    void change(Iterator<ClusterEvent> changes, int count) {
        for (int i = 0; i < count; i++) {
            queue.accept(List.of(changes.next()));
        }
        sync();
    }

    private void sync() {
        long before = applied;
        engine.syncProxyRules(queue.drain());
        if (applied == before) {
            throw new IllegalStateException("the benchmark's sync failed or changed nothing");
        }
    }

    private static Driver driver(Iptables tools) {
        return new Driver(tools, new IptablesMetrics(new PrometheusRegistry()));
    }

    static ProxyEvents noEvents() {
        return new ProxyEventRecorder("", _ -> {});
    }
}
