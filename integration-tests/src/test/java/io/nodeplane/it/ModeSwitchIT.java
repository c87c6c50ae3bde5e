package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Variant;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Changing the mode by flag, under traffic, beside another program's virtual servers. */
@Tag("ipvs")
class ModeSwitchIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static List<Traffic.Client> clients;
    private static LabService web;
    private static LabService dns;
    private static LabService sctp;

    private final Network net = lab.net;
    private final Namespace node = net.node.namespace();
    private final Variant ipvs = lab.variant;
    private final Variant iptables = lab.variant.inMode("iptables");

    @BeforeAll
    static void createServices() {
        Network net = lab.net;
        web = lab.cluster.service("web").exposed().backedBy(net.localB, net.remoteA);
        dns = lab.cluster.service("dns").protocol("UDP").backedBy(net.remoteA);
        sctp = lab.cluster.service("sctp").protocol("SCTP").exposed().backedBy(net.remoteA, net.remoteB);
        clients = Traffic.Client.ofEveryFrontend(web, net);
    }

    @BeforeEach
    void startFromAnEmptyNode() {
        lab.stopProxy();
        node.run("ipvsadm", "-C");
        lab.cleanUp();
    }

    @Test
    void noConnectionFailsOnTheWayToIpvs() {
        switchToIpvs(false);
    }

    @Test
    @Tag("slow")
    void noConnectionFailsOnTheWayFromKubeProxyToIpvs() {
        switchToIpvs(true);
    }

    private void switchToIpvs(boolean fromUpstream) {
        lab.startProxy(fromUpstream ? iptables.asUpstream() : iptables);
        try (Traffic traffic = new Traffic(clients)) {
            lab.startProxy(ipvs);

            traffic.assertNoNewConnectionFailed();
            traffic.assertHeldConnectionsLive();
        }
        assertThat(lab.rules())
                .noneMatch(
                        rule -> rule.matches(".*KUBE-(SVC-|SEP-|EXT-|FW-|EXTERNAL-SERVICES|NODEPORTS|PROXY-CANARY).*"));
    }

    /** With no detector, nothing but the switch itself masquerades what the node sends from a Service's address. */
    @Test
    void noConnectionFailsOnTheWayFromIpvsAndThenNothingIsLeft() {
        switchFromIpvs(false);
    }

    @Test
    @Tag("slow")
    void noConnectionFailsOnTheWayFromKubeProxysIpvsAndThenNothingIsLeft() {
        switchFromIpvs(true);
    }

    private void switchFromIpvs(boolean fromUpstream) {
        String detector = fromUpstream ? "--cluster-cidr=" + Network.CLUSTER_CIDRS : Variant.NO_CLUSTER_CIDR;
        lab.startProxy(fromUpstream ? ipvs.asUpstream() : ipvs, detector);
        try (Flow resolver = net.localA.open(dns.clusterIp())) {
            assertThat(resolver.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");
            Traffic duringDrain;
            try (Traffic before = new Traffic(clients)) {
                lab.startProxy(iptables, detector);
                lab.startProxy(iptables, detector); // A restart in the middle of the drain.
                duringDrain = new Traffic(clients);

                before.assertNoNewConnectionFailed();
                before.assertHeldConnectionsLive();
                assertThat(net.outsider
                                .get(web.clusterIp().ip(), 10256, "/healthz")
                                .status())
                        .isZero();
            }
            try (duringDrain) {
                await().pollInterval(Duration.ofMillis(500))
                        .untilAsserted(() -> assertThat(lab.ipvsState()).isEmpty());

                duringDrain.assertNoNewConnectionFailed();
                duringDrain.assertHeldConnectionsLive();
            }
            await().until(() -> resolver.ask(Host.PATIENCE).label().equals("remoteA"));
        }
        await().untilAsserted(() -> assertThat(lab.rules())
                .noneMatch(rule -> rule.matches(".*(KUBE-IPVS|match-set|KUBE-NODE-PORT|ctstate DNAT).*")));
    }

    @Test
    @Tag("slow")
    void anEndpointThatIsItsOwnFrontendServesThroughTheDrain() {
        Address shared = Address.tcp(net.node.v4(), Network.POD_PORT);
        var ingress = lab.cluster.service("ingress").with(spec -> {
            spec.setExternalIPs(List.of(shared.ip()));
            spec.getPorts().getFirst().setPort(shared.port());
        });
        try (var _ = new Responder("node", node, shared)) {
            ingress.backedBy(net.node);
            lab.startProxy(ipvs);
            try (Traffic traffic = new Traffic(List.of(new Traffic.Client(net.outsider, shared)))) {
                lab.startProxy(iptables);
                // Once an idle server has gone, the busy ones have lost their weights.
                await().pollInterval(Duration.ofMillis(500))
                        .until(() -> lab.ipvsState().stream()
                                .noneMatch(line ->
                                        line.contains("-t " + web.clusterIp().ip() + ":")));

                traffic.assertNoNewConnectionFailed();
                traffic.assertHeldConnectionsLive();
            }
        } finally {
            ingress.delete();
        }
    }

    @Test
    @Tag("slow")
    void sctpPacketsFlowInIptablesModeToo() {
        lab.startProxy(iptables);

        lab.expect(net.localA, sctp.clusterIp(), net.remoteA, net.remoteB);
        lab.expect(net.localA, sctp.clusterIp(true), net.remoteA, net.remoteB);
        sctp.externalFrontends(net.node, false)
                .forEach(frontend -> lab.expect(net.outsider, frontend, net.remoteA, net.remoteB));
    }

    @Test
    @Tag("slow")
    void otherProgramsServersAndExcludedRangesOutliveASwitchAndACleanup() {
        String excluded = "--ipvs-exclude-cidrs=203.0.113.0/24";
        node.run("sh", "-ec", """
                ipvsadm -A -t 192.168.50.10:7443 -s rr
                ipvsadm -A -f 7 -s rr
                ipvsadm -A -t 203.0.113.5:80 -s rr
                ip link add kube-ipvs0 type dummy
                ip addr add 203.0.113.5/32 dev kube-ipvs0
                ipset create THEIRS hash:ip""");
        List<String> theirs = lab.ipvsState();

        lab.startProxy(ipvs, excluded);
        assertThat(lab.ipvsState()).containsAll(theirs);

        lab.startProxy(iptables, excluded, "--ipvs-drain-timeout=1s");
        await().pollInterval(Duration.ofMillis(500))
                .untilAsserted(() -> assertThat(lab.ipvsState()).isEqualTo(theirs));

        lab.startProxy(ipvs, excluded);
        lab.cleanUp(excluded);
        assertThat(lab.ipvsState()).isEqualTo(theirs);
        assertThat(lab.rules()).allMatch(rule -> rule.contains("KUBE-FIREWALL"));
        node.run("ipset", "destroy", "THEIRS");
    }
}
