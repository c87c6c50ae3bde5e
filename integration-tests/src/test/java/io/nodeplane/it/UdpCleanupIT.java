package io.nodeplane.it;

import static io.nodeplane.lab.Backing.ready;
import static io.nodeplane.lab.Backing.terminating;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Responder;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A UDP client that keeps one socket, as resolvers do, follows its Service only if conntrack is cleaned. */
@Tag("packets")
class UdpCleanupIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private final Network net = lab.net;

    @BeforeAll
    static void startProxy() {
        lab.startProxy();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aFlowOnAnyFrontendMovesOffARemovedEndpoint(boolean v6) {
        var dns = dns().exposed().backedBy(net.remoteA);
        lab.settle();
        List<Flow> flows = Stream.concat(Stream.of(dns.clusterIp(v6)), dns.externalFrontends(net.node, v6).stream())
                .map(net.outsider::open)
                .toList();
        flows.forEach(flow -> expect(flow, "remoteA"));

        dns.backedBy(net.remoteB);

        flows.forEach(flow -> expect(flow, "remoteB"));
        flows.forEach(Flow::close);
    }

    @Test
    void aFlowThatBeganBeforeItsServiceHadRulesRecovers() {
        var dns = dns().exposed();
        try (Flow early = net.localA.open(dns.externalIp(false))) {
            assertThat(early.ask(Duration.ofMillis(100))).isEqualTo(Outcome.SILENCE);

            if (lab.variant.upstream()) {
                // It cleans only when endpoints change in a Service that it knows already.
                dns.backedBy();
                lab.settle();
            }
            dns.backedBy(net.remoteA);

            expect(early, "remoteA");
        }
    }

    @Test
    void flowsToServingBackendsAndTcpConnectionsAreKept() {
        var dns = dns().backedBy(net.remoteA);
        var web = lab.cluster.service("web").backedBy(net.remoteA);
        lab.settle();
        try (Flow flow = net.localA.open(dns.clusterIp())) {
            expect(flow, "remoteA");
            lab.expect(net.localA, web.clusterIp(), net.remoteA);
            List<String> udpBefore = entries("udp", dns.clusterIp());

            web.backedBy(net.remoteB);
            dns.withEndpoints(terminating(net.remoteA), ready(net.remoteB));
            awaitCleanup();

            if (lab.variant.ipvs()) {
                expect(flow, "remoteB"); // IPVS keeps no UDP flow to a server that it no longer has.
            } else {
                assertThat(entries("udp", dns.clusterIp())).hasSize(1).isEqualTo(udpBefore);
            }
            assertThat(entries("tcp", web.clusterIp())).isNotEmpty();
        }
    }

    @Test
    void aServiceScaledToZeroLosesItsFlows() {
        var dns = dns().backedBy(net.remoteA);
        lab.settle();
        try (Flow flow = net.localA.open(dns.clusterIp())) {
            expect(flow, "remoteA");

            dns.backedBy();

            assertCleanedUnlessUpstream(dns.clusterIp());
        }
    }

    @Test
    void aDeletedServiceLosesItsFlows() {
        var dns = dns().backedBy(net.remoteA);
        lab.settle();
        try (Flow flow = net.localA.open(dns.clusterIp())) {
            expect(flow, "remoteA");

            dns.delete();

            assertCleanedUnlessUpstream(dns.clusterIp());
        }
    }

    @Test
    void changesMadeWhileTheProxyWasDownAreCleanedUp() {
        var moved = dns().backedBy(net.remoteA);
        var deleted = dns().backedBy(net.remoteA);
        lab.settle();
        try (Flow toMoved = net.localA.open(moved.clusterIp());
                Flow toDeleted = net.localA.open(deleted.clusterIp())) {
            expect(toMoved, "remoteA");
            expect(toDeleted, "remoteA");
            lab.stopProxy();
            moved.backedBy(net.remoteB);
            deleted.delete();

            lab.startProxy();

            expect(toMoved, "remoteB");
            assertCleanedUnlessUpstream(deleted.clusterIp());
        }
    }

    @Test
    void anUnrelatedFlowToANodePortsNumberIsKept() {
        var dns = dns().exposed().backedBy(net.remoteA);
        Address elsewhere = dns.nodePort(net.remoteB.v4());
        try (var _ = new Responder("bystander", net.remoteB.namespace(), elsewhere);
                Flow flow = net.localA.open(elsewhere)) {
            lab.settle();
            awaitCleanup();
            expect(flow, "bystander");

            dns.backedBy(net.localB);
            awaitCleanup();

            assertThat(entries("udp", elsewhere)).hasSize(lab.variant.upstream() ? 0 : 1);
        }
    }

    private void assertCleanedUnlessUpstream(Address frontend) {
        awaitCleanup();
        await().untilAsserted(() ->
                assertThat(entries("udp", frontend)).hasSize(lab.variant.upstream() && !lab.variant.ipvs() ? 1 : 0));
    }

    /** Returns once a flow has followed a change that came after all earlier ones. That cleanup may still be running. */
    private void awaitCleanup() {
        var marker = dns().backedBy(net.remoteA);
        lab.settle();
        try (Flow flow = net.localB.open(marker.clusterIp())) {
            expect(flow, "remoteA");
            marker.backedBy(net.remoteB);
            expect(flow, "remoteB");
        }
    }

    /** The ids of the conntrack entries to a frontend, by the independent tool. */
    private List<String> entries(String protocol, Address frontend) {
        String listing =
                net.node.namespace().run("conntrack", "-L", "-p", protocol, "--orig-dst", frontend.ip(), "-o", "id");
        return Pattern.compile("\\bid=\\d+")
                .matcher(listing)
                .results()
                .map(match -> match.group())
                .toList();
    }

    private static LabService dns() {
        return lab.cluster.service("dns").protocol("UDP");
    }

    private static void expect(Flow flow, String pod) {
        await().untilAsserted(() -> assertThat(flow.ask(Host.PATIENCE).label()).isEqualTo(pod));
    }
}
