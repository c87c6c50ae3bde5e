package io.nodeplane.it;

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
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Taking over external addresses that are bound, as kube-proxy and the first release leave them. */
@Tag("ipvs")
class HandoverIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String BIND_ALL = "--ipvs-bind-cidrs=0.0.0.0/0,::/0";
    private static final List<String> ADDRESSES = List.of("198.18.0.1", "2001:db8:e::1");

    private final Network net = lab.net;
    private final Path folder = Scratch.folder("services");

    @AfterEach
    void cleanUp() {
        lab.cleanUp();
        assertThat(lab.ipvsState()).isEmpty();
    }

    @Test
    @Tag("slow")
    void connectionsAndAffinitySurviveUntilTheTimeoutFreesTheAddress() {
        write("web", "TCP", 80, "", net.localB, net.remoteA);
        write("dns", "UDP", 53, "", net.localB, net.remoteA);
        write("sticky", "TCP", 85, "sessionAffinity: ClientIP, ", net.localB, net.remoteA, net.remoteB);
        List<Client> clients = new ArrayList<>();
        for (String ip : ADDRESSES) {
            for (Host host : List.of(net.localA, net.node, net.outsider)) {
                clients.add(new Client(host, Address.tcp(ip, 80)));
                clients.add(new Client(host, new Address("UDP", ip, 53)));
            }
        }
        List<Host> regulars = List.of(net.localA, net.bridged, net.outsider, net.stranger);
        lab.startOnFiles(folder, BIND_ALL, "--ipvs-udp-timeout=5m"); // The kernel keeps what another test set.
        List<Set<String>> stuckTo = surveys(regulars);

        Traffic later;
        try (Traffic earlier = new Traffic(clients)) {
            lab.startOnFiles(folder);
            lab.startOnFiles(folder); // A restart in the middle of the handover.
            later = new Traffic(clients);

            assertThat(surveys(regulars.reversed()).reversed()).isEqualTo(stuckTo);
            assertThat(net.outsider.get("198.18.0.1", 10256, "/healthz").body()).contains("refused");
            earlier.assertNoNewConnectionFailed();
            earlier.assertHeldConnectionsLive();
        }
        try (later) {
            lab.startOnFiles(folder, "--ipvs-drain-timeout=1s");
            await().pollInterval(Duration.ofMillis(500))
                    .untilAsserted(() -> assertThat(lab.ipvsState())
                            .noneMatch(line ->
                                    line.matches("(-|bound|local|add KUBE\\S+-IPS).*(198.18.0.1|2001:db8:e::1).*")));

            later.assertNoNewConnectionFailed();
            later.assertHeldConnectionsLive();
        }
    }

    @Test
    @Tag("slow")
    void theHostComesBackOnceTheOldFlowsHaveEnded() {
        Scratch.write(
                folder.resolve("dns.yaml"), LoadBalancerFile.of(List.of(net.peer.v4()), "UDP", 53, "", net.localB));
        Address ssh = Address.tcp(net.peer.v4(), 22);
        String shortFlows = "--ipvs-udp-timeout=2s";
        try (var _ = new Responder("peer", net.peer.namespace(), ssh)) {
            lab.startOnFiles(folder, BIND_ALL, shortFlows);
            assertThat(net.localA.connect(ssh)).isEqualTo(Outcome.REFUSED);
            try (Flow flow = net.localA.open(new Address("UDP", net.peer.v4(), 53))) {
                assertThat(flow.ask(Lab.PATIENCE).label()).isEqualTo("localB");
            }

            lab.startOnFiles(folder, shortFlows);

            lab.expect(net.localA, ssh, net.peer);
            lab.expect(net.node, ssh, net.peer);
        }
    }

    @Test
    @Tag("slow")
    void anExcludedAddressStaysBound() {
        write("web", "TCP", 80, "", net.remoteA);
        lab.startOnFiles(folder, BIND_ALL);

        lab.startOnFiles(folder, "--ipvs-exclude-cidrs=198.18.0.0/24");

        assertThat(net.node.namespace().run("ip", "address", "show", "dev", "kube-ipvs0"))
                .contains("198.18.0.1/32");
        lab.expect(net.localA, Address.tcp("198.18.0.1", 80), net.remoteA);
    }

    @Test
    @Tag("slow")
    void aCleanupFindsTheRoutesOfAHandoverAfterTheLinkHasGone() {
        write("web", "TCP", 80, "", net.remoteA);
        lab.startOnFiles(folder, BIND_ALL);
        lab.expect(net.localA, Address.tcp("198.18.0.1", 80), net.remoteA);
        lab.startOnFiles(folder);
        lab.stopProxy();
        net.node.namespace().ip("link delete kube-ipvs0");
        assertThat(parkedRoutes()).contains("198.18.0.1");

        lab.cleanUp();

        assertThat(parkedRoutes()).isEmpty();
    }

    @Test
    @Tag("slow")
    void theNodeAnswersArpOnlyForAnAddressThatItMayBind() {
        Address unowned = Address.tcp("192.168.50.77", 80);
        Scratch.write(
                folder.resolve("web.yaml"),
                FileService.of(
                                "web",
                                FileService.specAt(Address.tcp("10.96.7.1", 80)) + ", externalIPs: [192.168.50.77]")
                        .backedBy(net.remoteA)
                        .text());
        lab.startOnFiles(folder);
        assertThat(net.outsider.connect(unowned)).isEqualTo(Outcome.SILENCE);

        try (Traffic traffic = new Traffic(List.of(new Client(net.localA, unowned)))) {
            lab.startOnFiles(folder, "--ipvs-bind-cidrs=192.168.50.64/27");

            lab.expect(net.outsider, unowned, net.remoteA);
            traffic.assertNoNewConnectionFailed();
            traffic.assertHeldConnectionsLive();
        }
    }

    private String parkedRoutes() {
        return net.node.namespace().run("ip", "route", "show", "table", "all", "proto", "110");
    }

    private static List<Set<String>> surveys(List<Host> clients) {
        return clients.stream()
                .map(client -> client.survey(Address.tcp("198.18.0.1", 85)))
                .toList();
    }

    private void write(String name, String protocol, int port, String moreSpec, Host... pods) {
        Scratch.write(folder.resolve(name + ".yaml"), LoadBalancerFile.of(ADDRESSES, protocol, port, moreSpec, pods));
    }
}
