package io.nodeplane.it;

import static io.nodeplane.lab.Backing.hinted;
import static io.nodeplane.lab.Backing.ready;
import static io.nodeplane.lab.Backing.terminating;
import static io.nodeplane.lab.Backing.unready;
import static io.nodeplane.lab.Outcome.REFUSED;
import static io.nodeplane.lab.Outcome.SILENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.api.model.ClientIPConfig;
import io.fabric8.kubernetes.api.model.SessionAffinityConfig;
import io.nodeplane.lab.Address;
import io.nodeplane.lab.Backing;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Responder;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The Service API, packet by packet. Where the proxies differ, the test says how, and so does docs/differences.md. */
@Tag("packets")
class ServicePacketsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private final Network net = lab.net;
    private final Cluster cluster = lab.cluster;

    @BeforeAll
    static void startProxy() {
        lab.startProxy();
    }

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
    void endpointsGetEqualShares() {
        var web = cluster.service("web").backedBy(net.localB, net.remoteA, net.remoteB);
        lab.settle();

        Map<String, Long> shares = Stream.generate(
                        () -> net.localA.connect(web.clusterIp()).label())
                .limit(600)
                .collect(Collectors.groupingBy(label -> label, Collectors.counting()));

        // Five standard deviations around 200.
        assertThat(shares.values())
                .hasSize(3)
                .allSatisfy(share -> assertThat(share).isBetween(142L, 258L));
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

    @Test
    void anOpenConnectionOutlivesItsEndpointsRemoval() {
        var web = cluster.service("web").backedBy(net.remoteA);
        lab.expect(net.localA, web.clusterIp(), net.remoteA);
        try (Flow held = net.localA.open(web.clusterIp())) {
            assertThat(held.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");

            web.backedBy(net.remoteB);
            lab.expect(net.localA, web.clusterIp(), net.remoteB);

            assertThat(held.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");
        }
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

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void sourceRangesGuardTheLoadBalancerIpAlone(boolean v6) {
        var web = cluster.service("web")
                .exposed()
                .with(spec -> spec.setLoadBalancerSourceRanges(List.of(" 192.168.50.96/28 ", "fd00:50::100/124")))
                .backedBy(net.remoteA);
        lab.settle();

        lab.expect(net.outsider, web.loadBalancerIp(v6), net.remoteA);
        assertThat(net.stranger.connect(web.loadBalancerIp(v6))).isEqualTo(SILENCE);
        assertThat(net.localA.connect(web.loadBalancerIp(v6))).isEqualTo(SILENCE);
        assertThat(net.node.connect(web.loadBalancerIp(v6))).isNotInstanceOf(Outcome.Reached.class);
        lab.expect(net.stranger, web.externalIp(v6), net.remoteA);
        lab.expect(net.stranger, web.nodePort(v6 ? net.node.v6() : net.node.v4()), net.remoteA);
    }

    @Test
    void aSourceRangeThatHoldsTheNodeAdmitsIt() {
        var web = cluster.service("web")
                .exposed()
                .with(spec -> spec.setLoadBalancerSourceRanges(List.of("192.168.50.0/27")))
                .backedBy(net.remoteA);

        lab.expect(net.node, web.loadBalancerIp(false), net.remoteA);
    }

    @Test
    void sourceRangesOfOneFamilyCloseTheOther() {
        var web = cluster.service("web")
                .exposed()
                .with(spec -> spec.setLoadBalancerSourceRanges(List.of("192.168.50.96/28")))
                .backedBy(net.remoteA);
        lab.settle();

        assertThat(net.stranger.connect(web.loadBalancerIp(true)).label())
                .isEqualTo(lab.variant.upstream() ? "remoteA" : "silence");
    }

    @Test
    void aSourceRangeOfEverythingAdmitsEveryone() {
        var web = cluster.service("web")
                .exposed()
                .with(spec -> spec.setLoadBalancerSourceRanges(List.of("0.0.0.0/0")))
                .backedBy(net.remoteA);
        lab.settle();

        assertThat(net.stranger.connect(web.loadBalancerIp(false)).label()).isEqualTo("remoteA");
    }

    @Test
    void theInternalLocalPolicyUsesThisNodesEndpointsOrDrops() {
        var web = cluster.service("web")
                .exposed()
                .with(spec -> spec.setInternalTrafficPolicy("Local"))
                .backedBy(net.localB, net.remoteA);
        lab.expect(net.localA, web.clusterIp(), net.localB);
        lab.expect(net.outsider, web.nodePort(net.node.v4()), net.localB, net.remoteA);

        web.backedBy(net.remoteA);
        lab.settle();

        assertThat(net.localA.connect(web.clusterIp()).label()).isEqualTo(upstreamIpvs() ? "remoteA" : "silence");
        assertThat(net.node.connect(web.clusterIp()).label()).isEqualTo(upstreamIpvs() ? "remoteA" : "silence");
        lab.expect(net.outsider, web.nodePort(net.node.v4()), net.remoteA);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theExternalLocalPolicyKeepsTheClientsAddress(boolean v6) {
        var web = externalLocal().backedBy(net.localB, net.remoteA);

        for (Address frontend : web.externalFrontends(net.node, v6)) {
            lab.expect(net.outsider, frontend, net.localB);
            lab.expectSource(net.outsider, frontend, net.localB, net.outsider);
            Host[] forInsiders = lab.variant.ipvs() ? new Host[] {net.localB} : new Host[] {net.localB, net.remoteA};
            lab.expect(net.localA, frontend, forInsiders);
            lab.expect(net.node, frontend, forInsiders);
        }
        lab.expect(net.localA, web.clusterIp(v6), net.localB, net.remoteA);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theExternalLocalPolicyDropsOutsidersButServesPodsAndTheNode(boolean v6) {
        var web = externalLocal().backedBy(net.remoteA);
        lab.settle();

        for (Address frontend : web.externalFrontends(net.node, v6)) {
            lab.expectSource(net.localA, frontend, net.remoteA, net.localA);
            lab.expect(net.node, frontend, net.remoteA);
            // kube-proxy's IPVS mode does forward these, but the unmasqueraded answer then goes astray.
            assertThat(net.outsider.connect(frontend)).isEqualTo(SILENCE);
        }
    }

    @Test
    void theHealthCheckPortCountsLocalReadyEndpoints() {
        var web = externalLocal().secondPort().backedBy(net.localA, net.localB, net.remoteA);
        Supplier<Host.Page> check = () -> net.outsider.get(net.node.v4(), web.healthCheckPort(), "/any/path");
        await().untilAsserted(() -> assertThat(check.get().body()).isEqualTo("""
                {
                \t"service": {
                \t\t"namespace": "default",
                \t\t"name": "%s"
                \t},
                \t"localEndpoints": 2,
                \t"serviceProxyHealthy": true
                }""".formatted(web.name())));
        assertThat(check.get().status()).isEqualTo(200);
        assertThat(check.get().headers())
                .contains(
                        "content-type: application/json",
                        "x-content-type-options: nosniff",
                        "x-load-balancing-endpoint-weight: 2");

        web.withEndpoints(terminating(net.localA), ready(net.remoteA));
        await().until(() -> check.get().status() == 503);
        lab.expect(net.outsider, web.nodePort(net.node.v4()), net.localA);

        web.delete();
        await().until(() -> check.get().status() == 0);
    }

    @Test
    void terminatingEndpointsServeOnlyWhenNoneIsReady() {
        var web = cluster.service("web").withEndpoints(terminating(net.remoteA), ready(net.remoteB));
        lab.expect(net.localA, web.clusterIp(), net.remoteB);

        web.withEndpoints(terminating(net.remoteA), unready(net.remoteB));
        lab.expect(net.localA, web.clusterIp(), net.remoteA);

        web.withEndpoints(new Backing(net.remoteA, false, false, true, "", ""));
        lab.expect(net.localA, web.clusterIp(), REFUSED);
    }

    @Test
    void zoneHintsCountOnlyWhenEveryEndpointHasOne() {
        var web = cluster.service("web")
                .withEndpoints(hinted(net.remoteA, Cluster.ZONE, ""), hinted(net.remoteB, "zone-b", ""));
        lab.expect(net.localA, web.clusterIp(), net.remoteA);

        web.withEndpoints(hinted(net.remoteA, Cluster.ZONE, ""), ready(net.remoteB));
        lab.expect(net.localA, web.clusterIp(), net.remoteA, net.remoteB);

        web.withEndpoints(hinted(net.localB, "zone-c", ""), hinted(net.remoteB, "zone-b", ""));
        lab.expect(net.localA, web.clusterIp(), net.localB, net.remoteB);
    }

    @Test
    void movingTheNodeToAnotherZoneMovesItsTraffic() {
        var web = cluster.service("web")
                .withEndpoints(hinted(net.remoteA, Cluster.ZONE, ""), hinted(net.remoteB, "zone-b", ""));
        lab.expect(net.localA, web.clusterIp(), net.remoteA);
        try {
            cluster.editNode(node -> node.getMetadata().getLabels().put("topology.kubernetes.io/zone", "zone-b"));

            lab.expect(net.localA, web.clusterIp(), net.remoteB);
        } finally {
            cluster.editNode(node -> node.getMetadata().getLabels().put("topology.kubernetes.io/zone", Cluster.ZONE));
        }
    }

    @Test
    void nodeHintsComeBeforeZoneHints() {
        var web = cluster.service("web")
                .withEndpoints(
                        hinted(net.localB, Cluster.ZONE, Network.NODE_NAME),
                        hinted(net.remoteA, Cluster.ZONE, "node-b"));

        lab.expect(net.localA, web.clusterIp(), net.localB);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void affinityHoldsAClientUntilItsEndpointLeaves(boolean v6) {
        var web = sticky(600).backedBy(net.remoteA, net.remoteB);
        lab.settle();
        Set<String> first = net.localA.survey(web.clusterIp(v6));
        assertThat(first).hasSize(1).isSubsetOf("remoteA", "remoteB");
        Host other = first.contains("remoteA") ? net.remoteB : net.remoteA;

        web.backedBy(net.remoteA, net.remoteB, net.localB);
        lab.settle();
        assertThat(net.localA.survey(web.clusterIp(v6))).isEqualTo(first);

        web.backedBy(other);
        lab.expect(net.localA, web.clusterIp(v6), other);
    }

    @Test
    void affinityCarriesTheServicesTimeout() {
        var web = sticky(77).backedBy(net.remoteA);
        lab.settle();

        if (lab.variant.ipvs()) {
            assertThat(net.node.namespace().run("ipvsadm", "-S", "-n"))
                    .contains("-A -t " + web.clusterIp().ip() + ":80 -s rr -p 77");
        } else {
            assertThat(lab.rules()).anyMatch(rule -> rule.contains("--rcheck --seconds 77 --reap --name KUBE-SEP-"));
        }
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

    @Test
    void serviceTrafficPassesAFirewallThatForwardsNothingElse() {
        var web = cluster.service("web").exposed().backedBy(net.remoteA);
        lab.iptables("-P", "FORWARD", "DROP");
        try {
            lab.expect(net.outsider, web.nodePort(net.node.v4()), net.remoteA);
        } finally {
            lab.iptables("-P", "FORWARD", "ACCEPT");
        }
    }

    private LabService externalLocal() {
        return cluster.service("web").exposed().with(spec -> spec.setExternalTrafficPolicy("Local"));
    }

    private LabService sticky(int seconds) {
        return cluster.service("web").with(spec -> {
            spec.setSessionAffinity("ClientIP");
            spec.setSessionAffinityConfig(new SessionAffinityConfig(new ClientIPConfig(seconds)));
        });
    }

    private static boolean upstreamIpvs() {
        return lab.variant.upstream() && lab.variant.ipvs();
    }
}
