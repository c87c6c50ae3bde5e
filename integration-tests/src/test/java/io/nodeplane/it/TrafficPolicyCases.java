package io.nodeplane.it;

import static io.nodeplane.lab.Backing.ready;
import static io.nodeplane.lab.Backing.terminating;
import static io.nodeplane.lab.Outcome.SILENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.it.Traffic.Client;
import io.nodeplane.lab.Address;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The Local policies, and the health check port that goes with the external one. */
abstract class TrafficPolicyCases {
    private final Lab lab = ServicePacketsIT.lab;
    private final Network net = lab.net;
    private final Cluster cluster = lab.cluster;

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

        assertThat(Client.connectAtOnce(
                        List.of(new Client(net.localA, web.clusterIp()), new Client(net.node, web.clusterIp()))))
                .extracting(Outcome::label)
                .containsOnly(lab.variant.upstream() && lab.variant.ipvs() ? "remoteA" : "silence");
        lab.expect(net.outsider, web.nodePort(net.node.v4()), net.remoteA);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Tag("smoke")
    void theExternalLocalPolicyKeepsTheClientsAddress(boolean v6) {
        var web = cluster.service("web").externalLocal().backedBy(net.localB, net.remoteA);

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
        var web = cluster.service("web").externalLocal().backedBy(net.remoteA);
        lab.settle();

        List<Address> frontends = web.externalFrontends(net.node, v6);
        for (Address frontend : frontends) {
            lab.expectSource(net.localA, frontend, net.remoteA, net.localA);
            lab.expect(net.node, frontend, net.remoteA);
        }
        // kube-proxy's IPVS mode does forward these, but the unmasqueraded answer then goes astray.
        assertThat(Client.connectAtOnce(frontends.stream()
                        .map(frontend -> new Client(net.outsider, frontend))
                        .toList()))
                .containsOnly(SILENCE);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void underTheExternalLocalPolicyARemoteEndpointReachesItselfThroughThisNode(boolean v6) {
        var web = cluster.service("web").externalLocal().backedBy(net.remoteA);
        Address nodePort = web.nodePort(v6 ? net.node.v6() : net.node.v4());

        if (lab.variant.upstream() && lab.variant.ipvs()) {
            lab.settle();
            lab.expect(
                    net.remoteA, nodePort, SILENCE); // It falls back to the remote endpoint, and does not masquerade.
        } else {
            lab.expectSource(net.remoteA, nodePort, net.remoteA, net.node);
        }

        web.backedBy(net.localB, net.remoteA);
        lab.settle();
        lab.expect(
                net.remoteA,
                nodePort,
                lab.variant.ipvs() ? new Host[] {net.localB} : new Host[] {net.localB, net.remoteA});
        lab.expectSource(net.remoteA, nodePort, net.localB, net.remoteA);
    }

    @Test
    @Tag("smoke")
    void theHealthCheckPortCountsLocalReadyEndpoints() {
        var web = cluster.service("web").externalLocal().secondPort().backedBy(net.localA, net.localB, net.remoteA);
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
}
