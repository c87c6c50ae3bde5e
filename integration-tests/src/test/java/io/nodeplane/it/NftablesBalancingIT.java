package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Backing;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How nftables mode picks an endpoint, beyond what kube-proxy can. */
@Tag("nftables")
class NftablesBalancingIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private final Network net = lab.net;
    private final Cluster cluster = lab.cluster;

    @BeforeAll
    static void startProxy() {
        lab.startProxy("--service-metrics");
    }

    @Test
    void weightsSetTheShares() {
        var web = cluster.service("web")
                .backedBy(net.remoteA)
                .withSlice("heavy", Map.of("nodeplane.io/weight", "4"), Backing.ready(net.remoteB));
        lab.settle();

        long light = Stream.generate(() -> net.localA.connect(web.clusterIp()).label())
                .limit(1000)
                .filter("remoteA"::equals)
                .count();

        // Five standard deviations around 200.
        assertThat(light).isBetween(137L, 263L);
    }

    /** A second Service with the same pods stands for another node, as the choice depends on nothing else. */
    @ParameterizedTest
    @CsvSource({"nodeplane.io/scheduler, false", "nodeplane.io/ipvs-scheduler, true"})
    void mhPicksAlikeEverywhereAndMovesOnlyTheFlowsOfAnEndpointThatLeaves(String annotation, boolean v6) {
        Host[] pods = {net.localB, net.bridged, net.remoteA, net.remoteB};
        var web = scheduled(annotation, "mh").backedBy(pods);
        var twin = scheduled(annotation, "mh").backedBy(net.remoteA).backedBy(pods);
        var smaller = scheduled(annotation, "mh").backedBy(pods).backedBy(net.localB, net.bridged, net.remoteA);
        lab.settle();

        List<String> picks = byClientPort(web.clusterIp(v6));
        List<String> after = byClientPort(smaller.clusterIp(v6));

        assertThat(picks)
                .containsOnly("localB", "bridged", "remoteA", "remoteB")
                .isEqualTo(byClientPort(twin.clusterIp(v6)));
        assertThat(after).containsOnly("localB", "bridged", "remoteA");
        assertThat(IntStream.range(0, picks.size())
                        .filter(flow -> !picks.get(flow).equals("remoteB")
                                && !picks.get(flow).equals(after.get(flow))))
                .hasSizeLessThan(5);
    }

    @Test
    void shKeepsAClientOnOneEndpoint() {
        var web = scheduled("nodeplane.io/scheduler", "sh").backedBy(net.remoteA, net.remoteB);
        lab.settle();

        assertThat(net.localA.survey(web.clusterIp())).hasSize(1).isSubsetOf("remoteA", "remoteB");
    }

    @Test
    void anUnknownSchedulerGivesAnEventAndTheServiceWorks() {
        var web = scheduled("nodeplane.io/scheduler", "wlc").backedBy(net.remoteA, net.remoteB);

        lab.expect(net.localA, web.clusterIp(), net.remoteA, net.remoteB);
        await().untilAsserted(() -> assertThat(lab.eventsAbout(web.name()))
                .singleElement()
                .asString()
                .contains("InvalidAnnotation", "wlc"));
    }

    @ParameterizedTest
    @CsvSource({"TCP, false", "UDP, false", "UDP, true"})
    void affinityHoldsAtEveryFrontendForEveryClient(String protocol, boolean v6) {
        var web = cluster.service("web")
                .protocol(protocol)
                .externalLocal()
                .sticky(600)
                .backedBy(net.localB, net.bridged, net.remoteA);
        lab.settle();

        for (Address frontend : web.externalFrontends(net.node, v6)) {
            assertThat(net.outsider.survey(frontend)).hasSize(1).isSubsetOf("localB", "bridged");
            for (Host client : List.of(net.node, net.localB)) {
                assertThat(client.survey(frontend)).hasSize(1).isSubsetOf("localB", "bridged", "remoteA");
            }
        }
    }

    @Test
    void aClientIsForgottenOnceItsTimeoutHasPassed() {
        var web = cluster.service("web").sticky(2).backedBy(net.remoteA, net.remoteB);
        lab.settle();
        Supplier<String> clients = () -> net.node.namespace().run("nft", "list map ip kube-proxy np-address-clients");

        await().until(() -> net.localA.connect(web.clusterIp()) instanceof Outcome.Reached
                && clients.get().contains(web.clusterIp().ip() + " "));

        await().until(() -> !clients.get().contains(web.clusterIp().ip() + " "));
    }

    @Test
    void noConnectionFailsWhileAServiceMovesBetweenPools() {
        var web = cluster.service("web").backedBy(net.remoteA);
        var sticky = cluster.service("sticky").sticky(5).backedBy(net.remoteA);
        lab.settle();
        Host[] pods = {net.remoteA, net.remoteB, net.localB, net.bridged, net.localA};

        try (Traffic traffic = new Traffic(List.of(
                new Traffic.Client(net.outsider, web.clusterIp()),
                new Traffic.Client(net.node, sticky.clusterIp(true))))) {
            for (int step = 0; step < 30; step++) {
                web.backedBy(Arrays.copyOf(pods, 1 + step * 2 % pods.length));
                sticky.backedBy(Arrays.copyOfRange(pods, step * 3 % pods.length, pods.length));
            }
            traffic.assertNoNewConnectionFailed();
        }
    }

    @Test
    void serviceMetricsCountConnectionsOverAllFrontends() {
        var web = cluster.service("counted").exposed().backedBy(net.remoteA);
        lab.settle();

        net.localA.connect(web.clusterIp());
        web.externalFrontends(net.node, false).forEach(net.outsider::connect);

        assertThat(lab.metrics().lines())
                .contains(
                        "nodeplane_service_connections_total{ip_family=\"IPv4\",port_name=\"main\",protocol=\"TCP\",service_name=\"%s\",service_namespace=\"default\"} 4.0"
                                .formatted(web.name()));
    }

    @Test
    void aServicePastTheLimitKeepsItsLastElementsEvenAcrossARestart() {
        var huge = scheduled("nodeplane.io/scheduler", "mh").backedBy(net.remoteA, net.remoteB);
        lab.expect(net.localA, huge.clusterIp(), net.remoteA, net.remoteB);

        huge.with(spec -> spec.setExternalIPs(
                IntStream.range(0, 32).mapToObj(i -> "203.0.113." + i).toList()));
        lab.expectMetric("nodeplane_services_set_aside", 1);
        lab.expect(net.localA, huge.clusterIp(), net.remoteA, net.remoteB);
        huge.backedBy(net.localB, net.bridged);
        lab.startProxy("--service-metrics");

        lab.expect(net.localA, huge.clusterIp(), net.remoteA, net.remoteB);
        await().untilAsserted(() ->
                assertThat(lab.eventsAbout(huge.name())).anyMatch(event -> event.contains("nftables mode takes 32")));
        huge.delete();
        lab.expectMetric("nodeplane_services_set_aside", 0);
    }

    private LabService scheduled(String annotation, String scheduler) {
        return cluster.service("hashed")
                .edit(service -> service.getMetadata().setAnnotations(Map.of(annotation, scheduler)))
                .protocol("UDP");
    }

    private List<String> byClientPort(Address target) {
        net.node.namespace().attempt(List.of("conntrack", "-F"));
        return IntStream.range(20_000, 20_100)
                .mapToObj(port -> {
                    try (Flow flow = net.localA.open(target, port)) {
                        return flow.ask(Lab.PATIENCE).label();
                    }
                })
                .toList();
    }
}
