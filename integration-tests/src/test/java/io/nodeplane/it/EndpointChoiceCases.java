package io.nodeplane.it;

import static io.nodeplane.lab.Backing.hinted;
import static io.nodeplane.lab.Backing.ready;
import static io.nodeplane.lab.Backing.terminating;
import static io.nodeplane.lab.Backing.unready;
import static io.nodeplane.lab.Outcome.REFUSED;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Backing;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which endpoint gets a connection: shares, conditions, hints and affinity. */
abstract class EndpointChoiceCases {
    private final Lab lab = ServicePacketsIT.lab;
    private final Network net = lab.net;
    private final Cluster cluster = lab.cluster;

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

    @Test
    @Tag("smoke")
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
    @Tag("smoke")
    void affinityHoldsAClientUntilItsEndpointLeaves(boolean v6) {
        var web = cluster.service("web").sticky(600).backedBy(net.remoteA, net.remoteB);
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
        var web = cluster.service("web").sticky(77).backedBy(net.remoteA);
        lab.settle();

        if (lab.variant.ipvs()) {
            assertThat(net.node.namespace().run("ipvsadm", "-S", "-n"))
                    .contains("-A -t " + web.clusterIp().ip() + ":80 -s rr -p 77");
        } else if (lab.variant.nftables()) {
            assertThat(lab.rules()).anyMatch(rule -> rule.contains("timeout 1m17s"));
        } else {
            assertThat(lab.rules()).anyMatch(rule -> rule.contains("--rcheck --seconds 77 --reap --name KUBE-SEP-"));
        }
    }
}
