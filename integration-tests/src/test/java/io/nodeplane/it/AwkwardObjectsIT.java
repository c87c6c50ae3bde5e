package io.nodeplane.it;

import static io.nodeplane.it.FileService.MAIN_PORT;
import static io.nodeplane.it.FileService.MAIN_TARGET;
import static io.nodeplane.lab.Outcome.REFUSED;
import static io.nodeplane.lab.Outcome.SILENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import java.util.List;
import java.util.Map;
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

    private static SavedObjects objects;

    private final Network net = lab.net;

    @BeforeAll
    static void startProxy() {
        objects = new SavedObjects(lab);
    }

    @AfterEach
    void noSyncFailed() {
        assertThat(lab.proxy.log()).doesNotContain("sync failed");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anAddressInTwoSlicesServesIfEitherCopyIsReady(boolean deadFirst) {
        Address web = Address.tcp("10.96.201.1", 80);
        var service = FileService.plain("web", web);
        String ready = "{addresses: [%s]}".formatted(net.remoteA.v4());
        String dead = "{addresses: [%s], conditions: {ready: false, serving: false, terminating: true}}"
                .formatted(net.remoteA.v4());

        objects.save(service.slice("IPv4", MAIN_TARGET, deadFirst ? dead : ready)
                .slice("IPv4", MAIN_TARGET, deadFirst ? ready : dead));
        lab.expect(net.localA, web, net.remoteA);

        objects.save(service.slice("IPv4", MAIN_TARGET, dead).slice("IPv4", MAIN_TARGET, dead));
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
        objects.save(
                FileService.of("old", spec).slice("IPv4", target, FileService.endpoint(net.remoteA.v4(), net.remoteA)));

        try (Flow held = net.localA.open(clusterIp)) {
            assertThat(held.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");

            objects.save(FileService.of("new", spec)
                    .slice("IPv4", target, FileService.endpoint(net.remoteB.v4(), net.remoteB)));

            lab.expect(net.localA, clusterIp, net.remoteB);
            lab.expect(net.outsider, nodePort, net.remoteB);
            await().untilAsserted(() -> assertThat(held.ask(Host.PATIENCE).label())
                    .isEqualTo(protocol.equals("TCP") ? "remoteA" : "remoteB"));
        }
    }

    @Test
    void leadingZerosAreDecimal() {
        objects.save(FileService.of("web", "", """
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
        objects.save(FileService.of(
                        "web",
                        "",
                        FileService.specAt(web) + ", type: LoadBalancer, externalIPs: ['2001:db8:e::4', 198.18.0.4]",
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
        var service = FileService.plain("web", web);
        objects.save(service.backedBy(net.remoteA));

        objects.save(service.slice("IPv4", MAIN_TARGET, FileService.endpoint(net.remoteB.v6(), net.remoteB)));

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
        objects.save(FileService.of(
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

        objects.save(newer, older);
        contested.forEach(frontend -> lab.expect(net.outsider, frontend, net.remoteA));
        lab.expect(net.localA, Address.tcp("10.96.201.7", 80), net.remoteA);
        lab.expect(net.localA, Address.tcp("10.96.201.8", 80), net.remoteB);
        lab.expectLog("AddressConflict: Service default/a-newer", "AddressConflict: Service default/z-older");

        objects.save(newer);
        contested.forEach(frontend -> lab.expect(net.outsider, frontend, net.remoteB));
    }

    @Test
    void quotesAndLineBreaksInAnyNameStayText() {
        String odd = "\"x\\\" -j ACCEPT\\n-A INPUT -j DROP\\r\\nCOMMIT\\n' \\\\\"";
        String text = """
                {kind: Service, metadata: {name: ODD, namespace: ODD, uid: ODD, annotations: {nodeplane.io/ipvs-scheduler: ODD}},
                 spec: {type: LoadBalancer, clusterIP: 10.96.201.9, sessionAffinity: ClientIP, externalTrafficPolicy: Local,
                  healthCheckNodePort: 30109, loadBalancerSourceRanges: [192.168.50.96/28], ports: [{name: ODD, port: 80, nodePort: 30009}]},
                 status: {loadBalancer: {ingress: [{ip: 198.19.0.9}]}}}
                ---
                {kind: EndpointSlice, metadata: {name: ODD, namespace: ODD, labels: {kubernetes.io/service-name: ODD}},
                 addressType: IPv4, ports: [{name: ODD, port: 8080}], endpoints: [%s]}
                """.replace("ODD", odd);
        Address balancer = Address.tcp("198.19.0.9", 80);

        objects.save(text.formatted(FileService.endpoint(net.localB.v4(), net.localB)));
        lab.expect(net.outsider, balancer, net.localB);
        assertThat(net.outsider.get(net.node.v4(), 30109, "/").body()).contains("\"name\": " + odd);
        assertNoForgedLine();

        objects.save(text.formatted("{addresses: [%s], nodeName: %s}".formatted(net.remoteA.v4(), odd)));
        lab.expect(net.localA, Address.tcp("10.96.201.9", 80), net.remoteA);
        lab.expect(net.outsider, balancer, SILENCE);
        assertNoForgedLine();

        objects.save(text.formatted(""));
        lab.expect(net.outsider, balancer, REFUSED);
        assertNoForgedLine();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDualStackHealthCheckPortAnswersEachFamilyByItsOwnEndpoints(boolean localInV6) {
        objects.save(FileService.of(
                        "web",
                        "type: LoadBalancer, clusterIPs: [10.96.201.15, 'fd00:96::c90f'], externalTrafficPolicy: Local, healthCheckNodePort: 30115, ports: ["
                                + MAIN_PORT + "]")
                .backedBy(localInV6 ? net.remoteA : net.localB)
                .backedInIpv6By(localInV6 ? net.localB : net.remoteA));

        assertThat(net.outsider.get(net.node.v4(), 30115, "/").status()).isEqualTo(localInV6 ? 503 : 200);
        assertThat(net.outsider.get(net.node.v6(), 30115, "/").status()).isEqualTo(localInV6 ? 200 : 503);
    }

    private void assertNoForgedLine() {
        assertThat(lab.rules()).noneMatch(rule -> rule.endsWith("-A INPUT -j DROP"));
        assertThat(lab.proxy.log().lines()).noneMatch(line -> line.startsWith("-A INPUT"));
    }
}
