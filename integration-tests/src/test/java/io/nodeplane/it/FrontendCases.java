package io.nodeplane.it;

import static io.nodeplane.lab.Backing.ready;
import static io.nodeplane.lab.Backing.unready;
import static io.nodeplane.lab.Outcome.REFUSED;
import static io.nodeplane.lab.Outcome.SILENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Responder;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which addresses answer for a Service, and whose address its pods see. */
abstract class FrontendCases {
    private final Lab lab = ServicePacketsIT.lab;
    private final Network net = lab.net;
    private final Cluster cluster = lab.cluster;

    @ParameterizedTest
    @CsvSource({"TCP, false", "TCP, true", "UDP, false", "UDP, true"})
    void aClusterIpSpreadsOverItsEndpointsAndFollowsThem(String protocol, boolean v6) {
        var web = cluster.service("web").protocol(protocol).backedBy(net.localB, net.remoteA);
        for (Host client : List.of(net.localA, net.node, net.outsider)) {
            lab.expect(client, web.clusterIp(v6), net.localB, net.remoteA);
        }

        web.withEndpoints(unready(net.localB), ready(net.remoteB));

        lab.expect(net.localA, web.clusterIp(v6), net.remoteB);
    }

    @Test
    void portsJoinSlicesByNameAndSlicesAreMerged() {
        var web = cluster.service("web")
                .secondPort()
                .backedBy(net.remoteA)
                .withSlice("more", Map.of(), ready(net.remoteB));

        lab.expect(net.localA, web.clusterIp(), net.remoteA, net.remoteB);
        assertThat(net.localA.survey(web.clusterIp().withPort(81))).containsExactly("remoteA-2", "remoteB-2");
    }

    @ParameterizedTest
    @CsvSource({"TCP, false", "TCP, true", "UDP, false", "UDP, true"})
    @Tag("smoke")
    void externalFrontendsMasqueradeUnderTheClusterPolicy(String protocol, boolean v6) {
        var web = cluster.service("web").protocol(protocol).exposed().backedBy(net.remoteA);

        for (Address frontend : web.externalFrontends(net.node, v6)) {
            for (Host client : List.of(net.outsider, net.localA, net.node)) {
                lab.expectSource(client, frontend, net.remoteA, net.node);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"TCP, false", "TCP, true", "UDP, false", "UDP, true"})
    void withoutEndpointsEveryFrontendRefuses(String protocol, boolean v6) {
        var web = cluster.service("web").protocol(protocol).exposed().withEndpoints(unready(net.remoteA));
        lab.settle();

        lab.expect(net.localA, web.clusterIp(v6), REFUSED);
        for (Address frontend : web.externalFrontends(net.node, v6)) {
            lab.expect(net.outsider, frontend, REFUSED);
        }

        web.backedBy(net.remoteA);
        lab.expect(net.localA, web.clusterIp(v6), net.remoteA);
    }

    @Test
    void aNodePortWithoutEndpointsHidesAHostProcessOnThatPort() {
        var web = cluster.service("web").exposed().backedBy();
        lab.settle();

        try (var _ = new Responder("host", net.node.namespace(), web.nodePort(net.node.v4()))) {
            lab.expect(net.outsider, web.nodePort(net.node.v4()), REFUSED);
        }
    }

    @Test
    void aDeletedServiceStopsAnswering() {
        var web = cluster.service("web").exposed().backedBy(net.remoteA);
        lab.expect(net.localA, web.clusterIp(), net.remoteA);

        web.delete();

        lab.expect(net.outsider, web.nodePort(net.node.v4()), REFUSED);
        lab.expect(net.localA, web.clusterIp(), SILENCE);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aClusterIpMasqueradesOnlyThoseOutsideTheClusterCidr(boolean v6) {
        var web = cluster.service("web").backedBy(net.remoteA);

        lab.expectSource(net.localA, web.clusterIp(v6), net.remoteA, net.localA);
        lab.expectSource(net.outsider, web.clusterIp(v6), net.remoteA, net.node);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Tag("smoke")
    void aPodReachesItselfThroughItsService(boolean v6) {
        var web = cluster.service("web").backedBy(net.localA);

        lab.expect(net.localA, web.clusterIp(v6), net.localA);
        lab.expectSource(net.localB, web.clusterIp(v6), net.localA, net.localB);
    }

    @Test
    void aLoadBalancerInProxyModeIsLeftToItself() {
        var web = cluster.service("web").exposed().ipMode("Proxy").backedBy(net.remoteA);
        lab.settle();

        assertThat(net.localA.connect(web.loadBalancerIp(false))).isEqualTo(SILENCE);
        lab.expect(net.localA, web.externalIp(false), net.remoteA);
    }

    @Test
    void aServiceLabelledForAnotherProxyIsLeftAlone() {
        var web = cluster.service("web").backedBy(net.remoteA);
        lab.expect(net.localA, web.clusterIp(), net.remoteA);

        web.edit(service -> service.getMetadata().getLabels().put("service.kubernetes.io/service-proxy-name", "other"));
        lab.expect(net.localA, web.clusterIp(), SILENCE);

        web.edit(service -> service.getMetadata().getLabels().remove("service.kubernetes.io/service-proxy-name"));
        lab.expect(net.localA, web.clusterIp(), net.remoteA);
    }

    /** Only nftables mode checks cluster IPs. IPVS mode makes them local, and so refuses too. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anUnknownPortOfAClusterIpLeadsNowhere(boolean v6) {
        var web = cluster.service("web").backedBy(net.remoteA);
        lab.expect(net.localA, web.clusterIp(v6), net.remoteA);
        lab.expect(net.localA, web.clusterIp(v6).withPort(99), lab.variant.iptables() ? SILENCE : REFUSED);
    }

    @Test
    void aHeadlessServiceGetsNoRules() {
        var headless = cluster.service("headless")
                .with(spec -> spec.setClusterIP("None"))
                .backedBy(net.remoteA);
        lab.settle();

        assertThat(lab.rules()).noneMatch(rule -> rule.contains(headless.name()));
    }

    /** By packets where the kernel has SCTP sockets, which the guest does, and otherwise by the rules. */
    @Test
    void sctpIsProxied() {
        var web = cluster.service("web").protocol("SCTP").exposed().backedBy(net.remoteA, net.remoteB);
        lab.settle();

        if (Network.hasSctp()) {
            lab.expect(net.localA, web.clusterIp(), net.remoteA, net.remoteB);
            lab.expect(net.localA, web.clusterIp(true), net.remoteA, net.remoteB);
            web.externalFrontends(net.node, false)
                    .forEach(frontend -> lab.expect(net.outsider, frontend, net.remoteA, net.remoteB));
        } else if (lab.variant.nftables()) {
            assertThat(lab.rules())
                    .anyMatch(rule -> rule.contains(": " + web.clusterIp().ip() + " . sctp . 80"))
                    .anyMatch(
                            rule -> rule.contains(": sctp . " + web.nodePort("").port()))
                    .anyMatch(rule -> rule.matches(".*sctp.*10.244.2.2( . |:)8080"))
                    .anyMatch(rule -> rule.matches(".*sctp.*fd00:244:2::3( . |]:)8080"));
        } else {
            assertThat(lab.rules())
                    .anyMatch(rule -> rule.matches(
                            ".*-d " + web.clusterIp().ip() + "/32 -p sctp .*-m sctp --dport 80 -j KUBE-SVC-.*"))
                    .anyMatch(rule -> rule.matches(
                            ".*-p sctp .*-m sctp --dport " + web.nodePort("").port() + " -j KUBE-EXT-.*"))
                    .anyMatch(rule -> rule.matches(".*-p sctp .*-j DNAT --to-destination 10.244.2.2:8080"))
                    .anyMatch(rule -> rule.matches(".*-p sctp .*-j DNAT --to-destination \\[fd00:244:2::3]:8080"));
        }
    }

    /** In nftables mode it cannot, as no table can undo another's drop. */
    @Test
    void serviceTrafficPassesAFirewallThatForwardsNothingElse() {
        var web = cluster.service("web").exposed().backedBy(net.remoteA);
        lab.expect(net.outsider, web.nodePort(net.node.v4()), net.remoteA);
        lab.iptables("-P", "FORWARD", "DROP");
        try {
            if (lab.variant.nftables()) {
                lab.expect(net.outsider, web.nodePort(net.node.v4()), SILENCE);
            } else {
                lab.expect(net.outsider, web.nodePort(net.node.v4()), net.remoteA);
            }
        } finally {
            lab.iptables("-P", "FORWARD", "ACCEPT");
        }
    }
}
