package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.KernelState;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Variant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Services of each kind, with traffic to them across a change of proxy or mode. */
final class Switches {
    private final Lab lab;
    private final Network net;
    private final LabService web;
    private final List<Traffic.Client> clients = new ArrayList<>();

    Switches(Lab lab) {
        this.lab = lab;
        this.net = lab.net;
        web = lab.cluster.service("web").exposed().backedBy(net.localB, net.remoteA);
        var local = lab.cluster
                .service("local")
                .externalLocal()
                .sticky(600)
                .sourceRanges("192.168.50.96/28", "fd00:50::100/128")
                .backedBy(net.localB, net.remoteA);
        clients.addAll(Traffic.Client.ofEveryFrontend(web, net));
        Stream.of(false, true).forEach(v6 -> clients.add(new Traffic.Client(net.outsider, local.loadBalancerIp(v6))));
    }

    /** Replaces the running proxy. No new or open connection may fail, and no rule of the old proxy may go on deciding. */
    void underTrafficTo(Variant next) {
        var moving = lab.cluster.service("moving").backedBy(net.remoteA);
        var deleted = lab.cluster.service("deleted").protocol("UDP").backedBy(net.remoteA);
        lab.settle();
        try (Traffic traffic = new Traffic(clients);
                Flow resolver = net.localA.open(deleted.clusterIp())) {
            assertThat(resolver.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");
            lab.terminateProxy();
            moving.backedBy(net.remoteB);
            deleted.delete();
            lab.startProxy(next);

            traffic.assertNoNewConnectionFailed();
            traffic.assertHeldConnectionsLive();
            lab.expect(net.localA, moving.clusterIp(), net.remoteB);
            if (!next.upstream()) {
                await("the flow to a deleted Service to end")
                        .until(() -> !(resolver.ask(Host.PATIENCE) instanceof Outcome.Reached));
            }
        }
    }

    /** All that iptables and nftables hold of a proxy's, but for the guard of loopback, which the kubelet shares. */
    List<String> rules() {
        return new KernelState(net.node.namespace(), lab.variant.inMode("nftables"))
                .rules().stream()
                        .filter(rule -> !rule.contains("KUBE-FIREWALL"))
                        .toList();
    }
}
