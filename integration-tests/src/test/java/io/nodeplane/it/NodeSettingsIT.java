package io.nodeplane.it;

import static io.nodeplane.lab.Outcome.REFUSED;
import static io.nodeplane.lab.Outcome.SILENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Variant;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The flags that change what packets do. Each test restarts the proxy over the rules of the one before. */
@Tag("packets")
@Tag("slow-in-guest")
class NodeSettingsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private final Network net = lab.net;
    private final LabService web = lab.cluster.service("web").exposed().backedBy(net.remoteA);

    @Test
    void masqueradeAllHidesPodsButNotClientsOfALocalPolicy() {
        var local = lab.cluster.service("local").externalLocal().backedBy(net.localB);

        lab.startProxy("--masquerade-all", "--iptables-masquerade-bit=31");

        lab.expectSource(net.localA, web.clusterIp(), net.remoteA, net.node);
        lab.expectSource(net.outsider, local.nodePort(net.node.v4()), net.localB, net.outsider);
    }

    @Test
    void withoutADetectorNoClientOfAClusterIpIsMasqueraded() {
        var local = lab.cluster.service("local").backedBy(net.localB);

        lab.startProxy(Variant.NO_CLUSTER_CIDR);

        lab.expectSource(net.outsider, local.clusterIp(), net.localB, net.outsider);
        lab.expect(net.node, web.clusterIp(), net.remoteA);
    }

    @Test
    void theNodeCidrDetectorKnowsOnlyThisNodesPods() {
        lab.startProxy("--detect-local-mode=NodeCIDR");

        for (boolean v6 : List.of(false, true)) {
            lab.expectSource(net.localA, web.clusterIp(v6), net.remoteA, net.localA);
            lab.expectSource(net.remoteB, web.clusterIp(v6), net.remoteA, net.node);
        }
    }

    @Test
    void theBridgeDetectorKnowsPodsByTheirBridge() {
        lab.startProxy("--detect-local-mode=BridgeInterface", "--pod-bridge-interface=cbr0");

        lab.expectSource(net.bridged, web.clusterIp(), net.remoteA, net.bridged);
        lab.expectSource(net.localA, web.clusterIp(), net.remoteA, net.node);
    }

    @Test
    void thePrefixDetectorKnowsPodsByTheirInterface() {
        lab.startProxy("--detect-local-mode=InterfaceNamePrefix", "--pod-interface-name-prefix=pod");

        lab.expectSource(net.localA, web.clusterIp(), net.remoteA, net.localA);
        lab.expectSource(net.bridged, web.clusterIp(), net.remoteA, net.node);
    }

    @Test
    void byDefaultTheModeDecidesOnWhichAddressesNodePortsAnswer() {
        lab.startProxy();
        lab.expect(net.outsider, web.nodePort(net.node.v4()), net.remoteA);
        assertThat(net.outsider
                        .connect(web.nodePort(Network.SECOND_NODE_ADDRESS))
                        .label())
                .isEqualTo(lab.variant.nftables() ? "refused" : "remoteA");
        assertThat(net.node.connect(web.nodePort("127.0.0.1")).label())
                .isEqualTo(lab.variant.iptables() ? "remoteA" : "refused");
        assertThat(net.node.connect(web.nodePort("::1"))).isEqualTo(REFUSED);
    }

    @Test
    void aNeighbourCannotReachWhatListensOnTheNodesLoopback() {
        lab.startProxy();
        Namespace outside = net.outsider.namespace();
        outside.set("net.ipv4.conf.all.route_localnet", "1");
        outside.ip("route del table local local 127.0.0.0/8\nroute add 127.0.0.9/32 via " + net.node.v4());

        try (var _ = new Responder("private", net.node.namespace(), Address.tcp("127.0.0.9", 9000))) {
            assertThat(net.outsider.connect(Address.tcp("127.0.0.9", 9000))).isEqualTo(SILENCE);
        }
        assertThat(net.node.namespace().get("net.ipv4.conf.all.route_localnet"))
                .isEqualTo(lab.variant.iptables() ? "1" : "0");
    }

    @Test
    void localhostNodePortsCanBeSwitchedOff() {
        lab.startProxy("--iptables-localhost-nodeports=false");

        assertThat(net.node.connect(web.nodePort("127.0.0.1"))).isEqualTo(REFUSED);
        lab.expect(net.node, web.nodePort(net.node.v4()), net.remoteA);
    }

    @Test
    void primaryHoldsNodePortsAndHealthChecksToTheNodesAddresses() {
        var local = lab.cluster.service("local").externalLocal().backedBy(net.localB);

        lab.startProxy("--nodeport-addresses=primary");

        lab.expect(net.outsider, web.nodePort(net.node.v4()), net.remoteA);
        lab.expect(net.outsider, web.nodePort(net.node.v6()), net.remoteA);
        assertThat(net.outsider.connect(web.nodePort(Network.SECOND_NODE_ADDRESS)))
                .isEqualTo(REFUSED);
        await().until(() ->
                net.outsider.get(net.node.v6(), local.healthCheckPort(), "/").status() == 200);
        assertThat(net.outsider
                        .get(Network.SECOND_NODE_ADDRESS, local.healthCheckPort(), "/")
                        .status())
                .isZero();
    }

    @Test
    void aRangeSelectsAddressesIncludingOnesAddedLater() {
        lab.startProxy("--nodeport-addresses=192.168.50.16/28");
        lab.expect(net.outsider, web.nodePort(Network.SECOND_NODE_ADDRESS), net.remoteA);
        assertThat(net.outsider.connect(web.nodePort(net.node.v4()))).isEqualTo(REFUSED);
        lab.expect(net.outsider, web.nodePort(net.node.v6()), net.remoteA);

        net.node.namespace().ip("addr add 192.168.50.21/24 dev eth0");
        lab.settle();

        if (lab.variant.upstream() && lab.variant.nftables()) {
            // It lists the node's addresses only in a full sync.
            lab.startProxy("--nodeport-addresses=192.168.50.16/28");
        }
        lab.expect(net.outsider, web.nodePort("192.168.50.21"), net.remoteA);
    }
}
