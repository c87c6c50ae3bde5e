package io.nodeplane.it;

import static io.nodeplane.it.FileService.MAIN_PORT;
import static io.nodeplane.it.FileService.MAIN_TARGET;
import static io.nodeplane.lab.Outcome.REFUSED;
import static io.nodeplane.lab.Outcome.SILENCE;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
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
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Objects that are legal but odd, or that only a file can hold. One proxy meets them all, and no sync may fail. */
@Tag("kernel")
class AwkwardObjectsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final Address MARKER = Address.tcp("10.96.200.1", 80);
    private static final Address MARKER_V6 = Address.tcp("fd00:96::c801", 80);

    /** The default of xt_recent's ip_list_tot: how many clients iptables mode remembers for an endpoint. */
    private static final int REMEMBERED = 100;

    private static Path folder;

    private final Network net = lab.net;

    @BeforeAll
    static void startProxy() {
        Network net = lab.net;
        folder = Scratch.folder("services");
        Scratch.write(folder.resolve("node.yaml"), """
                {kind: Node, metadata: {name: %s}, status: {addresses: [{type: InternalIP, address: %s}, {type: InternalIP, address: '%s'}]}}
                """.formatted(Network.NODE_NAME, net.node.v4(), net.node.v6()));
        // Thousands of pods behind the peer, and hundreds of clients behind the outsider.
        net.node
                .namespace()
                .ip("route add 10.244.128.0/19 via 192.168.50.11\nroute add 10.245.0.0/22 via " + net.outsider.v4());
        net.remoteA.namespace().ip("route add local 10.244.128.0/19 dev lo");
        net.outsider.namespace().ip("route add local 10.245.0.0/22 dev lo");
        lab.launch(lab.variant.command(
                List.of("--services-dir=" + folder, "--iptables-min-sync-period=0", "--ipvs-min-sync-period=0")));
        lab.awaitReady();
    }

    @AfterEach
    void noSyncFailed() {
        assertThat(lab.proxy.log()).doesNotContain("sync failed");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anAddressInTwoSlicesServesIfEitherCopyIsReady(boolean deadFirst) {
        Address web = Address.tcp("10.96.201.1", 80);
        var service = FileService.of("web", plain(web));
        String ready = "{addresses: [%s]}".formatted(net.remoteA.v4());
        String dead = "{addresses: [%s], conditions: {ready: false, serving: false, terminating: true}}"
                .formatted(net.remoteA.v4());

        save(service.slice("IPv4", MAIN_TARGET, deadFirst ? dead : ready)
                .slice("IPv4", MAIN_TARGET, deadFirst ? ready : dead));
        lab.expect(net.localA, web, net.remoteA);

        save(service.slice("IPv4", MAIN_TARGET, dead).slice("IPv4", MAIN_TARGET, dead));
        lab.expect(net.localA, web, REFUSED);
    }

    @ParameterizedTest
    @ValueSource(strings = {"TCP", "UDP"})
    void aClusterIpAndANodePortReusedInOneStepGoToTheNewService(String protocol) {
        Address clusterIp = new Address(protocol, "10.96.201.2", 80);
        Address nodePort = new Address(protocol, net.node.v4(), 30002);
        String spec = "type: NodePort, clusterIP: %s, ports: [{port: 80, nodePort: 30002, protocol: %s}]"
                .formatted(clusterIp.ip(), protocol);
        String target = "{port: 8080, protocol: %s}".formatted(protocol);
        save(FileService.of("old", spec).slice("IPv4", target, FileService.endpoint(net.remoteA.v4(), net.remoteA)));

        try (Flow held = net.localA.open(clusterIp)) {
            assertThat(held.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");

            save(FileService.of("new", spec)
                    .slice("IPv4", target, FileService.endpoint(net.remoteB.v4(), net.remoteB)));

            lab.expect(net.localA, clusterIp, net.remoteB);
            lab.expect(net.outsider, nodePort, net.remoteB);
            await().untilAsserted(() -> assertThat(held.ask(Host.PATIENCE).label())
                    .isEqualTo(protocol.equals("TCP") ? "remoteA" : "remoteB"));
        }
    }

    @Test
    void leadingZerosAreDecimal() {
        save(FileService.of("web", "", """
                        type: LoadBalancer, clusterIP: 010.096.201.010, externalIPs: [198.018.000.010], ports: [%s],
                         loadBalancerSourceRanges: [192.168.050.096/28]""".formatted(MAIN_PORT), "{ip: 198.019.000.010}")
                .slice("IPv4", MAIN_TARGET, "{addresses: [010.244.002.002]}"));

        for (String frontend : List.of("10.96.201.10", "198.18.0.10", "198.19.0.10")) {
            lab.expect(net.outsider, Address.tcp(frontend, 80), net.remoteA);
        }
        assertThat(net.stranger.connect(Address.tcp("198.19.0.10", 80))).isEqualTo(SILENCE);
    }

    @Test
    void addressesOfAFamilyThatTheServiceLacksAreIgnored() {
        Address web = Address.tcp("10.96.201.4", 80);
        save(FileService.of(
                        "web",
                        "",
                        plain(web) + ", type: LoadBalancer, externalIPs: ['2001:db8:e::4', 198.18.0.4]",
                        "{ip: '2001:db8:b::4'}")
                .backedBy(net.remoteA)
                .backedInIpv6By(net.remoteB));

        lab.expect(net.localA, web, net.remoteA);
        lab.expect(net.outsider, Address.tcp("198.18.0.4", 80), net.remoteA);
        assertThat(net.outsider.connect(Address.tcp("2001:db8:e::4", 80))).isEqualTo(SILENCE);
        assertThat(net.outsider.connect(Address.tcp("2001:db8:b::4", 80))).isEqualTo(SILENCE);
    }

    @Test
    void aSliceWithAnAddressOfTheOtherFamilyKeepsItsLastGoodContent() {
        Address web = Address.tcp("10.96.201.5", 80);
        var service = FileService.of("web", plain(web));
        save(service.backedBy(net.remoteA));

        save(service.slice("IPv4", MAIN_TARGET, FileService.endpoint(net.remoteB.v6(), net.remoteB)));

        lab.expect(net.localA, web, net.remoteA);
        assertThat(lab.proxy.log()).contains(net.remoteB.v6() + " is not an IPv4 address");
    }

    /** The outsider ends in 100, and the stranger in 200. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ["  192.168.50.109/28 ", "fd00:50::10f/124"]               | outsider          | outsider
            [192.168.50.96/28, 192.168.50.97/28, 192.168.50.100/32]    | outsider          | ''
            [192.168.50.96/28, 1.2.3.4/0, "fd00:50::200/128"]          | outsider stranger | stranger
            ["::/0"]                                                   | ''                | outsider stranger
            """)
    void sourceRangesAdmitWhatTheyCoverInTheirOwnFamily(String ranges, String admittedV4, String admittedV6) {
        save(FileService.of(
                        "web",
                        "",
                        "type: LoadBalancer, clusterIPs: [10.96.201.6, 'fd00:96::c906'], ports: [%s], loadBalancerSourceRanges: %s"
                                .formatted(MAIN_PORT, ranges),
                        "{ip: 198.19.0.6}, {ip: '2001:db8:b::6'}")
                .backedBy(net.remoteA)
                .backedInIpv6By(net.remoteA));

        for (Host client : List.of(net.outsider, net.stranger)) {
            Map.of("198.19.0.6", admittedV4, "2001:db8:b::6", admittedV6).forEach((address, admitted) -> {
                if (admitted.contains(client.name())) {
                    lab.expect(client, Address.tcp(address, 80), net.remoteA);
                } else {
                    assertThat(client.connect(Address.tcp(address, 80)))
                            .as("%s to %s", client, address)
                            .isEqualTo(SILENCE);
                }
            });
        }
    }

    @Test
    void aContestedAddressGoesToItsClusterIpOwnerOrElseToTheOlderService() {
        String spec =
                "type: NodePort, clusterIP: %s, externalIPs: [%s], ports: [{name: main, port: 80, nodePort: 30007}]";
        var older = FileService.of(
                        "z-older",
                        "creationTimestamp: '2020-01-01T00:00:00Z'",
                        spec.formatted("10.96.201.7", "198.18.0.7, 10.96.201.8"),
                        "")
                .backedBy(net.remoteA);
        var newer = FileService.of(
                        "a-newer",
                        "creationTimestamp: '2021-01-01T00:00:00Z'",
                        spec.formatted("10.96.201.8", "198.18.0.7"),
                        "")
                .backedBy(net.remoteB);
        List<Address> contested = List.of(Address.tcp("198.18.0.7", 80), Address.tcp(net.node.v4(), 30007));

        save(newer, older);
        contested.forEach(frontend -> lab.expect(net.outsider, frontend, net.remoteA));
        lab.expect(net.localA, Address.tcp("10.96.201.7", 80), net.remoteA);
        lab.expect(net.localA, Address.tcp("10.96.201.8", 80), net.remoteB);
        lab.expectLog("AddressConflict: Service default/a-newer", "AddressConflict: Service default/z-older");

        save(newer);
        contested.forEach(frontend -> lab.expect(net.outsider, frontend, net.remoteB));
    }

    @Test
    void quotesAndLineBreaksInAnyNameStayText() {
        String odd = "\"x\\\" -j ACCEPT\\n-A INPUT -j DROP\\r\\nCOMMIT\\n' \\\\\"";
        String objects = """
                {kind: Service, metadata: {name: ODD, namespace: ODD, uid: ODD, annotations: {nodeplane.io/ipvs-scheduler: ODD}},
                 spec: {type: LoadBalancer, clusterIP: 10.96.201.9, sessionAffinity: ClientIP, externalTrafficPolicy: Local,
                  healthCheckNodePort: 30109, loadBalancerSourceRanges: [192.168.50.96/28], ports: [{name: ODD, port: 80, nodePort: 30009}]},
                 status: {loadBalancer: {ingress: [{ip: 198.19.0.9}]}}}
                ---
                {kind: EndpointSlice, metadata: {name: ODD, namespace: ODD, labels: {kubernetes.io/service-name: ODD}},
                 addressType: IPv4, ports: [{name: ODD, port: 8080}], endpoints: [%s]}
                """.replace("ODD", odd);
        Address balancer = Address.tcp("198.19.0.9", 80);

        save(objects.formatted(FileService.endpoint(net.localB.v4(), net.localB)));
        lab.expect(net.outsider, balancer, net.localB);
        assertThat(net.outsider.get(net.node.v4(), 30109, "/").body()).contains("\"name\": " + odd);
        assertNoForgedLine();

        save(objects.formatted("{addresses: [%s], nodeName: %s}".formatted(net.remoteA.v4(), odd)));
        lab.expect(net.localA, Address.tcp("10.96.201.9", 80), net.remoteA);
        lab.expect(net.outsider, balancer, SILENCE);
        assertNoForgedLine();

        save(objects.formatted(""));
        lab.expect(net.outsider, balancer, REFUSED);
        assertNoForgedLine();
    }

    @Test
    void fiveThousandEndpointsAllGetRulesAndShareTheTraffic() {
        Address web = Address.tcp("10.96.201.11", 80);
        var service = FileService.of("web", plain(web));
        for (int slice = 0; slice < 20; slice++) {
            String prefix = "10.244." + (128 + slice) + ".";
            service = service.slice(
                    "IPv4",
                    "{name: main, port: 8090}",
                    listOf(250, i -> "{addresses: [" + prefix + (i + 1) + "], nodeName: node-b}"));
        }

        try (var _ = new Responder("crowd", net.remoteA.namespace(), Address.tcp("0.0.0.0", 8090))) {
            save(service);

            assertThat(crowdIn(String.join("\n", lab.kernelState()))).isEqualTo(5000);
            assertThat(Stream.generate(
                                    () -> net.localA.connect(web, Lab.PATIENCE).label())
                            .limit(200))
                    .containsOnly("crowd");
            // 200 random draws from 5,000 repeat about four times.
            assertThat(crowdIn(net.node.namespace().run("conntrack", "-L", "--orig-dst", web.ip())))
                    .isGreaterThan(175);
        }

        save(FileService.of("web", plain(web)).backedBy(net.remoteB));
        lab.expect(net.localA, web, net.remoteB);
        assertThat(crowdIn(String.join("\n", lab.kernelState()))).isZero();
    }

    @Test
    void eachOfFiveHundredPortsLeadsToItsOwnTarget() {
        String ports = listOf(500, i -> "{name: p%d, port: %d, nodePort: %d}".formatted(i, 1000 + i, 31000 + i));
        save(FileService.of("web", "type: NodePort, clusterIP: 10.96.201.12, ports: [" + ports + "]")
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
        save(FileService.of("spread", plain(web) + ", sessionAffinity: ClientIP")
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
    void beyondThatIptablesModeForgetsTheLongestIdleClientsAndIpvsModeNone() {
        Address web = Address.tcp("10.96.201.14", 80);
        save(FileService.of("crowded", plain(web) + ", sessionAffinity: ClientIP")
                .backedBy(net.remoteA, net.remoteB));

        List<String> earliest = visit(web, 0, REMEMBERED + 1);
        visit(web, REMEMBERED + 1, 4 * REMEMBERED);
        List<String> latest = visit(web, 4 * REMEMBERED, 5 * REMEMBERED);

        assertThat(visit(web, 4 * REMEMBERED, 5 * REMEMBERED)).isEqualTo(latest);
        assertThat(visit(web, 0, REMEMBERED + 1).equals(earliest))
                .as("the earliest clients kept their endpoints")
                .isEqualTo(lab.variant.ipvs());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDualStackHealthCheckPortAnswersEachFamilyByItsOwnEndpoints(boolean localInV6) {
        save(FileService.of(
                        "web",
                        "type: LoadBalancer, clusterIPs: [10.96.201.15, 'fd00:96::c90f'], externalTrafficPolicy: Local, healthCheckNodePort: 30115, ports: ["
                                + MAIN_PORT + "]")
                .backedBy(localInV6 ? net.remoteA : net.localB)
                .backedInIpv6By(localInV6 ? net.localB : net.remoteA));

        assertThat(net.outsider.get(net.node.v4(), 30115, "/").status()).isEqualTo(localInV6 ? 503 : 200);
        assertThat(net.outsider.get(net.node.v6(), 30115, "/").status()).isEqualTo(localInV6 ? 200 : 503);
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

    private void assertNoForgedLine() {
        assertThat(lab.rules()).noneMatch(rule -> rule.endsWith("-A INPUT -j DROP"));
        assertThat(lab.proxy.log().lines()).noneMatch(line -> line.startsWith("-A INPUT"));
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

    private static String plain(Address clusterIp) {
        return "clusterIP: %s, ports: [%s]".formatted(clusterIp.ip(), MAIN_PORT);
    }

    private void save(FileService... services) {
        save(Stream.of(services).map(FileService::text).collect(joining()));
    }

    /** Replaces all objects in one step. A marker's second move shows that the sync of its first has ended. */
    private void save(String objects) {
        Scratch.write(folder.resolve("objects.yaml"), objects);
        for (Host pod : List.of(net.remoteA, net.remoteB)) {
            Scratch.write(
                    folder.resolve("settled.yaml"),
                    FileService.of(
                                    "marker",
                                    "clusterIPs: [%s, '%s'], ports: [%s]"
                                            .formatted(MARKER.ip(), MARKER_V6.ip(), MAIN_PORT))
                            .backedBy(pod)
                            .backedInIpv6By(pod)
                            .text());
            for (Address marker : List.of(MARKER, MARKER_V6)) {
                lab.awaitAnswer(marker, pod);
            }
        }
    }
}
