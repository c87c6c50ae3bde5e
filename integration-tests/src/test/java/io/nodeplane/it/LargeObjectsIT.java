package io.nodeplane.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Responder;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Services with thousands of endpoints, or hundreds of ports or clients. No sync may fail. */
@Tag("kernel")
class LargeObjectsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    /** The default of xt_recent's ip_list_tot: how many clients iptables mode remembers for an endpoint. */
    private static final int REMEMBERED = 100;

    private static SavedObjects objects;

    private final Network net = lab.net;

    @BeforeAll
    static void startProxy() {
        Network net = lab.net;
        // Thousands of pods behind the peer, and hundreds of clients behind the outsider.
        net.node
                .namespace()
                .ip("route add 10.244.128.0/19 via 192.168.50.11\nroute add 10.245.0.0/22 via " + net.outsider.v4());
        net.remoteA.namespace().ip("route add local 10.244.128.0/19 dev lo");
        net.outsider.namespace().ip("route add local 10.245.0.0/22 dev lo");
        objects = new SavedObjects(lab);
    }

    @AfterEach
    void noSyncFailed() {
        assertThat(lab.proxy.log()).doesNotContain("sync failed");
    }

    @Test
    void fiveThousandEndpointsAllGetRulesAndShareTheTraffic() {
        Address web = Address.tcp("10.96.201.11", 80);
        var service = FileService.plain("web", web);
        for (int slice = 0; slice < 20; slice++) {
            String prefix = "10.244." + (128 + slice) + ".";
            service = service.slice(
                    "IPv4",
                    "{name: main, port: 8090}",
                    listOf(250, i -> "{addresses: [" + prefix + (i + 1) + "], nodeName: node-b}"));
        }

        try (var _ = new Responder("crowd", net.remoteA.namespace(), Address.tcp("0.0.0.0", 8090))) {
            objects.save(service);

            assertThat(crowdIn(String.join("\n", lab.kernelState()))).isEqualTo(5000);
            assertThat(Stream.generate(
                                    () -> net.localA.connect(web, Lab.PATIENCE).label())
                            .limit(200))
                    .containsOnly("crowd");
            // 200 random draws from 5,000 repeat about four times.
            assertThat(crowdIn(net.node.namespace().run("conntrack", "-L", "--orig-dst", web.ip())))
                    .isGreaterThan(175);
        }

        objects.save(FileService.plain("web", web).backedBy(net.remoteB));
        lab.expect(net.localA, web, net.remoteB);
        assertThat(crowdIn(String.join("\n", lab.kernelState()))).isZero();
    }

    @Test
    void eachOfFiveHundredPortsLeadsToItsOwnTarget() {
        String ports = listOf(500, i -> "{name: p%d, port: %d, nodePort: %d}".formatted(i, 1000 + i, 31000 + i));
        objects.save(FileService.of("web", "type: NodePort, clusterIP: 10.96.201.12, ports: [" + ports + "]")
                .slice(
                        "IPv4",
                        listOf(500, i -> "{name: p%d, port: %d}".formatted(i, Network.POD_PORT + i % 2)),
                        FileService.endpoint(net.remoteA.v4(), net.remoteA)));

        for (int i = 0; i < 500; i++) {
            for (Address frontend :
                    List.of(Address.tcp("10.96.201.12", 1000 + i), Address.tcp(net.node.v4(), 31000 + i))) {
                assertThat(net.outsider.connect(frontend, Lab.PATIENCE).label())
                        .as("%s", frontend)
                        .isEqualTo(i % 2 == 0 ? "remoteA" : "remoteA-2");
            }
        }
    }

    @Test
    void affinityHoldsHundredsOfClientsWhileNoEndpointHasMoreThanItRemembers() {
        Address web = Address.tcp("10.96.201.13", 80);
        List<Host> pods = List.of(net.localA, net.localB, net.remoteA, net.remoteB);
        objects.save(FileService.of("spread", FileService.specAt(web) + ", sessionAffinity: ClientIP")
                .backedBy(pods.toArray(Host[]::new))
                .slice(
                        "IPv4",
                        "{name: main, port: 8081}",
                        listOf(
                                pods.size(),
                                i -> FileService.endpoint(pods.get(i).v4(), pods.get(i)))));

        // Fifty for each endpoint, which is seven standard deviations under the limit.
        List<String> first = visit(web, 0, 4 * REMEMBERED);

        assertThat(Set.copyOf(first)).hasSize(8);
        assertThat(visit(web, 0, 4 * REMEMBERED)).isEqualTo(first);
    }

    @Test
    void beyondThatIptablesModeForgetsTheLongestIdleClientsAndTheOtherModesNone() {
        Address web = Address.tcp("10.96.201.14", 80);
        objects.save(FileService.of("crowded", FileService.specAt(web) + ", sessionAffinity: ClientIP")
                .backedBy(net.remoteA, net.remoteB));

        List<String> earliest = visit(web, 0, REMEMBERED + 1);
        visit(web, REMEMBERED + 1, 4 * REMEMBERED);
        List<String> latest = visit(web, 4 * REMEMBERED, 5 * REMEMBERED);

        assertThat(visit(web, 4 * REMEMBERED, 5 * REMEMBERED)).isEqualTo(latest);
        assertThat(visit(web, 0, REMEMBERED + 1).equals(earliest))
                .as("the earliest clients kept their endpoints")
                .isEqualTo(!lab.variant.iptables());
    }

    /** Who answers each of the numbered clients. All must be served. */
    private List<String> visit(Address target, int from, int to) {
        List<Outcome> outcomes = IntStream.range(from, to)
                .mapToObj(i -> new Host(
                        "client", net.outsider.namespace(), "10.245." + i / 250 + "." + (1 + i % 250), "", "", false))
                .map(client -> client.connect(target, Lab.PATIENCE))
                .toList();
        assertThat(outcomes).hasOnlyElementsOfType(Outcome.Reached.class);
        return outcomes.stream().map(Outcome::label).toList();
    }

    private static long crowdIn(String listing) {
        return Pattern.compile("10\\.244\\.1[2-4]\\d\\.\\d+")
                .matcher(listing)
                .results()
                .map(match -> match.group())
                .distinct()
                .count();
    }

    private static String listOf(int size, IntFunction<String> element) {
        return IntStream.range(0, size).mapToObj(element).collect(joining(", "));
    }
}
