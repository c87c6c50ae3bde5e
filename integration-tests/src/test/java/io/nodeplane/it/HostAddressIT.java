package io.nodeplane.it;

import static io.nodeplane.lab.Outcome.REFUSED;
import static io.nodeplane.lab.Outcome.SILENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.it.Traffic.Client;
import io.nodeplane.lab.Address;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Load balancers that list every node's address, as k3s's ServiceLB does. Each Service has a port of its own. */
@Tag("ipvs")
class HostAddressIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final int WEB = 80;
    private static final int DNS = 53;
    private static final int LOCAL = 81;
    private static final int ELSEWHERE = 82;
    private static final int GUARDED = 83;
    private static final int EMPTY = 84;
    private static final int STICKY = 85;
    private static final int CHANGING = 86;
    private static final int UNCLAIMED = 22;
    private static final int HEALTH_CHECK = 31999;
    private static final String LOCAL_POLICY = "externalTrafficPolicy: Local, ";

    private static final Path folder = Scratch.folder("services");
    private static final List<Responder> peersOwn = new ArrayList<>();

    private final Network net = lab.net;
    private final List<Host> clients = List.of(net.localA, net.node, net.outsider);

    @BeforeAll
    static void startProxy() {
        Network net = lab.net;
        net.outsider.namespace().ip("route add 192.168.50.11 via 192.168.50.10\nroute add fd00:50::11 via fd00:50::10");
        net.node.namespace().set("net.ipv4.conf.all.rp_filter", "1");
        for (boolean v6 : List.of(false, true)) {
            Stream.of(WEB, DNS, ELSEWHERE, GUARDED, EMPTY, CHANGING, UNCLAIMED, HEALTH_CHECK)
                    .flatMap(port -> Stream.of(peer("TCP", v6, port), peer("UDP", v6, port)))
                    .forEach(at -> peersOwn.add(new Responder("peer", net.peer.namespace(), at)));
        }
        Scratch.write(folder.resolve("node.yaml"), "{kind: Node, metadata: {name: " + Network.NODE_NAME + "}}");
        write("TCP", WEB, "", net.localB, net.remoteA);
        write("UDP", DNS, "", net.localB, net.remoteA);
        write("TCP", LOCAL, LOCAL_POLICY + "healthCheckNodePort: " + HEALTH_CHECK + ", ", net.localB, net.remoteA);
        write("TCP", ELSEWHERE, LOCAL_POLICY, net.remoteA);
        write("TCP", GUARDED, "loadBalancerSourceRanges: [192.168.50.96/28, 'fd00:50::100/128'], ", net.remoteA);
        write("TCP", EMPTY, "");
        write("TCP", STICKY, "sessionAffinity: ClientIP, ", net.localB, net.remoteA, net.remoteB);
        lab.startOnFiles(folder);
    }

    @AfterAll
    static void stopResponders() {
        peersOwn.forEach(Responder::close);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theServicesPortIsCapturedOnBothNodesAddresses(boolean v6) {
        for (Host client : clients) {
            lab.expect(client, peer("TCP", v6, WEB), net.localB, net.remoteA);
            lab.expect(client, peer("UDP", v6, DNS), net.localB, net.remoteA);
            lab.expect(client, Address.tcp(v6 ? net.node.v6() : net.node.v4(), WEB), net.localB, net.remoteA);
            assertThat(client.survey(peer("TCP", v6, STICKY))).singleElement().isIn("localB", "remoteA", "remoteB");
        }
        lab.expect(net.localB, peer("TCP", v6, WEB), net.localB, net.remoteA);
        lab.expect(net.localB, peer("TCP", v6, LOCAL), net.localB);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void allElseStillPassesBetweenUsAndTheHost(boolean v6) {
        Stream.of(net.node, net.peer).forEach(host -> host.namespace().ip("neigh flush all"));

        for (Host client : clients) {
            for (Address other : List.of(peer("TCP", v6, UNCLAIMED), peer("UDP", v6, WEB), peer("TCP", v6, DNS))) {
                lab.expectSource(client, other, net.peer, client);
            }
        }
        lab.expectSource(net.peer, Address.tcp(v6 ? net.localA.v6() : net.localA.v4(), 8080), net.localA, net.peer);
        assertThat(net.peer
                        .get(v6 ? net.node.v6() : net.node.v4(), HEALTH_CHECK, "/")
                        .status())
                .isEqualTo(200);
        assertThat(pings(net.peer, net.node, v6)).isTrue();
        assertThat(pings(net.localA, net.peer, v6)).isTrue();

        String ignoresPings = v6 ? "net.ipv6.icmp.echo_ignore_all" : "net.ipv4.icmp_echo_ignore_all";
        net.peer.namespace().set(ignoresPings, "1");
        assertThat(pings(net.localA, net.peer, v6))
                .as("a ping that only we could answer")
                .isFalse();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void policiesHoldAndNothingTheyStopReachesTheHost(boolean v6) {
        lab.expectSource(net.outsider, peer("TCP", v6, LOCAL), net.localB, net.outsider);
        lab.expectSource(net.localA, peer("TCP", v6, ELSEWHERE), net.remoteA, net.localA);
        lab.expect(net.node, peer("TCP", v6, ELSEWHERE), net.remoteA);
        lab.expect(net.outsider, peer("TCP", v6, GUARDED), net.remoteA);
        lab.expect(net.localA, peer("TCP", v6, EMPTY), REFUSED);
        lab.expect(net.outsider, peer("TCP", v6, EMPTY), REFUSED);
        lab.expect(net.node, peer("TCP", v6, EMPTY), REFUSED);

        assertThat(Client.connectAtOnce(List.of(
                        new Client(net.outsider, peer("TCP", v6, ELSEWHERE)),
                        new Client(net.stranger, peer("TCP", v6, GUARDED)),
                        new Client(net.localA, peer("TCP", v6, GUARDED)),
                        new Client(net.node, peer("TCP", v6, GUARDED)),
                        new Client(net.node, Address.tcp(v6 ? "4d00:50::11" : "240.168.50.11", GUARDED)),
                        new Client(net.localA, Address.tcp(v6 ? "4d00:50::11" : "240.168.50.11", GUARDED)))))
                .startsWith(SILENCE, SILENCE, SILENCE)
                .doesNotHaveAnyElementsOfTypes(Outcome.Reached.class);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theHostsHealthCheckPortIsItsOwnForPodsAndTheNode(boolean v6) {
        lab.expect(net.localA, peer("TCP", v6, HEALTH_CHECK), net.peer);
        lab.expect(net.node, peer("TCP", v6, HEALTH_CHECK), net.peer);
    }

    @Test
    void aUdpFlowFollowsTheServiceAndReturnsToTheHostWhenItGoes() {
        try (Flow flow = net.localA.open(peer("UDP", false, CHANGING))) {
            assertThat(flow.ask(Lab.PATIENCE).label()).isEqualTo("peer");
            for (Host pod : List.of(net.remoteA, net.localB)) {
                changeAndAwaitUdpCleanup(() -> write("UDP", CHANGING, "", pod));
                assertThat(flow.ask(Lab.PATIENCE).label()).isEqualTo(pod.name());
            }

            changeAndAwaitUdpCleanup(() -> Scratch.write(folder.resolve(CHANGING + ".yaml"), ""));

            assertThat(flow.ask(Lab.PATIENCE).label()).isEqualTo("peer");
        }
    }

    @Test
    void theSchedulerCountsTheOpenConnections() {
        Address at = peer("TCP", false, 87);
        Scratch.write(
                folder.resolve("least.yaml"),
                FileService.of(
                                "least",
                                "annotations: {nodeplane.io/ipvs-scheduler: wlc}",
                                "clusterIP: 10.96.7.87, externalIPs: [192.168.50.11], ports: [{name: main, port: 87}]",
                                "")
                        .backedBy(net.remoteA, net.remoteB)
                        .text());
        lab.expect(net.localA, at, net.remoteA, net.remoteB);

        awaitActiveConnections(0);

        try (Flow held = net.localA.open(at)) {
            String busy = held.ask(Lab.PATIENCE).label();

            for (int i = 0; i < 4; i++) {
                awaitActiveConnections(1);
                assertThat(net.localA.connect(at).label()).isEqualTo(busy.equals("remoteA") ? "remoteB" : "remoteA");
            }
        }
        awaitActiveConnections(0);
    }

    @Test
    void aFlushIsRepairedAndAConnectionMadeWithoutTheLinkGetsThrough() {
        net.node.namespace().run("ipset", "flush", "KUBE-NP-ALIASED");
        lab.expect(net.localA, peer("TCP", false, WEB), net.localB, net.remoteA);

        net.node.namespace().ip("link delete kube-ipvs0");

        assertThat(net.localA.connect(peer("TCP", false, WEB), Lab.PATIENCE).label())
                .isIn("localB", "remoteA");
        lab.expect(net.localA, peer("TCP", true, WEB), net.localB, net.remoteA);
    }

    /** These addresses differ only in the bits that an alias leaves out, and the third is that very alias. */
    @Test
    void addressesThatWouldShareAnAliasKeepTheirOwnEndpoints() {
        List<String> addresses = List.of("198.18.7.1", "6.18.7.1", "246.18.7.1");
        List<Host> pods = List.of(net.remoteA, net.remoteB, net.localB);
        writeTwin(0, addresses.getFirst(), pods.getFirst());
        Address first = Address.tcp(addresses.getFirst(), 80);
        lab.expect(net.localA, first, pods.getFirst());

        try (Traffic traffic = new Traffic(List.of(new Client(net.localA, first)))) {
            for (int added = 1; added < addresses.size(); added++) {
                writeTwin(added, addresses.get(added), pods.get(added));
                Address twin = Address.tcp(addresses.get(added), 80);
                await().until(() -> {
                    assertThat(net.localA.survey(first)).containsExactly("remoteA");
                    return net.localA.connect(twin) instanceof Outcome.Reached;
                });
                for (int each = added; each >= 0; each--) {
                    lab.expect(net.localA, Address.tcp(addresses.get(each), 80), pods.get(each));
                }
            }

            Stream.of("twin1.yaml", "twin2.yaml").forEach(file -> Scratch.write(folder.resolve(file), ""));
            await().untilAsserted(() -> assertThat(lab.rules()).noneMatch(rule -> rule.contains(".18.7.1")));
            lab.expect(net.localA, first, net.remoteA);
            traffic.assertNoNewConnectionFailed();
            traffic.assertHeldConnectionsLive();
        }
    }

    private static void writeTwin(int number, String address, Host pod) {
        String spec = "clusterIP: 10.96.6.%d, externalIPs: [%s], ports: [%s]"
                .formatted(number + 1, address, FileService.MAIN_PORT);
        Scratch.write(
                folder.resolve("twin" + number + ".yaml"),
                FileService.of("twin" + number, spec).backedBy(pod).text());
    }

    /** The flow must be quiet meanwhile. An answer that outlived its entry would start one in the other direction. */
    private static void changeAndAwaitUdpCleanup(Runnable change) {
        String deleted = "kubeproxy_conntrack_reconciler_deleted_entries_total{ip_family=\"IPv4\"}";
        double before = lab.metric(deleted);
        change.run();
        await().until(() -> lab.metric(deleted) > before);
    }

    private void awaitActiveConnections(int count) {
        String sum = "ipvsadm -L -n -t 240.168.50.11:87 | awk '/Masq/ {active += $5} END {print active}'";
        await().untilAsserted(() ->
                assertThat(net.node.namespace().run("sh", "-c", sum).strip()).isEqualTo(Integer.toString(count)));
    }

    private static boolean pings(Host from, Host to, boolean v6) {
        return from.namespace().inside(() -> to.address(v6).isReachable(1000));
    }

    private static Address peer(String protocol, boolean v6, int port) {
        return new Address(protocol, v6 ? lab.net.peer.v6() : lab.net.peer.v4(), port);
    }

    private static void write(String protocol, int port, String moreSpec, Host... pods) {
        Network net = lab.net;
        List<String> addresses = List.of(net.node.v4(), net.node.v6(), net.peer.v4(), net.peer.v6());
        Scratch.write(folder.resolve(port + ".yaml"), LoadBalancerFile.of(addresses, protocol, port, moreSpec, pods));
    }
}
