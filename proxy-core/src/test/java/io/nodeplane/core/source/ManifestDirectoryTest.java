package io.nodeplane.core.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.Protocol;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class ManifestDirectoryTest {
    private static final String WEB = """
            apiVersion: v1
            kind: Service
            metadata:
              name: web
            spec:
              clusterIP: 10.96.0.1
              sessionAffinity: ClientIP
              ports:
                - port: 80
            """;
    private static final String WEB_JSON = """
            {
            \t"kind": "Service", "metadata": {"name": "web"},
            \t"spec": {"clusterIP": "10.96.0.1", "sessionAffinity": "ClientIP", "ports": [{"port": 80}]}
            }""";
    private static final String PRINTED = """
            - apiVersion: v1
              kind: Service
              metadata:
                creationTimestamp: "2026-01-01T00:00:00Z"
                name: web
                namespace: default
                resourceVersion: "1234"
                uid: 6905b61e-40f9-33d2-8231-web
              spec:
                clusterIP: 10.96.0.1
                clusterIPs: [10.96.0.1]
                internalTrafficPolicy: Cluster
                ipFamilies: [IPv4]
                ipFamilyPolicy: SingleStack
                ports: [{port: 80, protocol: TCP, targetPort: http}]
                selector: {app: web}
                sessionAffinity: None
                type: ClusterIP
              status:
                loadBalancer: {}
            - apiVersion: discovery.k8s.io/v1
              kind: EndpointSlice
              addressType: IPv4
              metadata:
                labels: {kubernetes.io/service-name: web}
                name: web-abcde
                ownerReferences: [{apiVersion: v1, controller: true, kind: Service, name: web}]
              ports: [{name: "", port: 8080, protocol: TCP}]
              endpoints:
            """;
    private static final String PRINTED_ENDPOINT = """
              - addresses: [10.244.0.1]
                conditions: {ready: true, serving: true, terminating: false}
                nodeName: there
                targetRef: {kind: Pod, name: web-5d9c7b-abcde, namespace: default, uid: 40f9-33d2-8231-web}
            """;

    private static final ClusterEvent WEB_WITH_DEFAULTS = new ClusterEvent.ServiceSet(new Service(
            new ObjectName("default", "web"),
            "",
            Instant.EPOCH,
            List.of(new Service.Port("", Protocol.TCP, 80, 0)),
            List.of(IpAddress.parse("10.96.0.1")),
            List.of(),
            List.of(),
            SourceRanges.ANYONE,
            TrafficPolicy.CLUSTER,
            TrafficPolicy.CLUSTER,
            0,
            10_800,
            ""));

    private final List<String> complaints = new ArrayList<>();
    private Path folder;
    private ManifestDirectory directory;

    @BeforeEach
    void createDirectory(@TempDir Path temporary) {
        folder = temporary;
        directory = new ManifestDirectory(folder, "here", complaints::add);
    }

    static Stream<byte[]> spellings() {
        Stream<String> texts = Stream.of(
                WEB,
                WEB_JSON,
                "\uFEFF" + WEB.replace("\n", "\r\n"),
                "# a comment\n---\n---\n" + WEB + "---\n",
                "{kind: List, items: [" + WEB_JSON + "]}",
                "{kind: ServiceList, items: [" + WEB_JSON.replace("\"kind\": \"Service\", ", "") + "]}",
                "x: &base {clusterIP: 10.96.0.9, sessionAffinity: ClientIP}\nkind: Service\nmetadata: {name: web, labels: null}\nspec: {<<: *base, clusterIP: 010.96.0.1, ports: [{port: '80'}]}");
        Stream<byte[]> wide = Stream.of("UTF-16", "x-UTF-16LE-BOM").map(name -> WEB.getBytes(Charset.forName(name)));
        return Stream.concat(texts.map(text -> text.getBytes(UTF_8)), wide);
    }

    @ParameterizedTest
    @MethodSource("spellings")
    void everySpellingGivesTheServiceWithTheApisDefaults(byte[] content) throws IOException {
        Files.write(folder.resolve("web.yaml"), content);

        directory.scan(Set.of());

        assertThat(complaints).isEmpty();
        assertThat(directory.takeChanges()).containsExactly(WEB_WITH_DEFAULTS);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            port: 80      | port: http       | line 9: spec.ports[0].port: expected a whole number, not "http"
            port: 80      | port: 80000      | line 9: spec.ports[0].port: expected a port from 1 to 65535
            port: 80      | port: 80.5       | line 9: spec.ports[0].port: expected a whole number
            - port: 80    | port: 80         | line 9: spec.ports: expected a list
            - port: 80    | -                | line 9: spec.ports[0]: an entry is empty
            10.96.0.1     | 10.96.0          | line 6: spec.clusterIP: "10.96.0" is not an IP address
            clusterIP:    | clusterIp:       | line 6: spec.clusterIP: is missing
            ClientIP      | clientip         | line 7: spec.sessionAffinity: expected one of None, ClientIP
            name: web     | name: web: x     | line 4: mapping values are not allowed
            name: web     | nam: web         | line 4: metadata.name: is missing
            kind: Service | kin: Service     | line 1: expected a Kubernetes object
            kind: Service | kind: service    | line 2: kind: "service" must be spelt Service
            name: web     | name: *nowhere   | line 4: found undefined alias
            """)
    void aBrokenEditIsReportedWithItsLineAndChangesNothing(String good, String bad, String complaint)
            throws IOException {
        save("web.yaml", WEB);

        assertThat(save("web.yaml", WEB.replace(good, bad))).isEmpty();
        assertThat(complaints).singleElement().asString().contains("web.yaml, " + complaint, "last good content");
    }

    @Test
    void aBadObjectAffectsOnlyItself() throws IOException {
        assertThat(save("web.yaml", WEB.replace("web", "bad").replace("80", "0") + "---\n" + WEB))
                .containsExactly(WEB_WITH_DEFAULTS);
        assertThat(complaints).singleElement().asString().contains("Service default/bad is not used");
    }

    @Test
    void anObjectThatMovesToAnotherFileDoesNotChange() throws IOException {
        save("a.yaml", WEB);
        Files.move(folder.resolve("a.yaml"), folder.resolve("b.yml"));

        directory.scan(Set.of());

        assertThat(directory.takeChanges()).isEmpty();
    }

    @Test
    void backupsAndHiddenFilesAreIgnored() throws IOException {
        for (String name : List.of("web.yaml~", ".web.yaml", "web.yaml.bak", "#web.yaml")) {
            assertThat(save(name, WEB)).isEmpty();
        }
    }

    @Test
    void endpointsBecomeSlicesAndTakeThemAlongWhenTheyGo() throws IOException {
        List<ClusterEvent> events = save("web.yaml", """
                kind: Endpoints
                metadata: {name: web}
                subsets:
                  - addresses: [{ip: 10.244.0.1, nodeName: here}, {ip: "fd00::1"}]
                    notReadyAddresses: [{ip: 10.244.0.2}]
                    ports: [{name: no, port: 8080}]
                """);

        Slice v4 = ((ClusterEvent.SliceSet) events.getFirst()).slice();
        assertThat(v4.ports()).containsExactly(new Slice.Port("no", Protocol.TCP, 8080));
        assertThat(v4.endpoints())
                .extracting(Endpoint::condition)
                .containsExactly(Endpoint.Condition.READY, Endpoint.Condition.DEAD);
        assertThat(save("web.yaml", "")).hasSize(2).hasOnlyElementsOfType(ClusterEvent.SliceGone.class);
    }

    @Test
    void aliasesCannotBlowAFileUp() throws IOException {
        StringBuilder bomb = new StringBuilder(WEB + "a0: &a0 [x, x]\n");
        for (int i = 1; i < 40; i++) {
            bomb.append("a%1$d: &a%1$d [*a%2$d, *a%2$d]\n".formatted(i, i - 1));
        }

        save("bomb.yaml", bomb.toString());
        save("loop.yaml", WEB + "a: &a [*a]\n");
        save("deep.yaml", "[".repeat(50_000));

        assertThat(complaints).hasSize(3).allMatch(complaint -> complaint.matches(".*(nested|values once).*"));
    }

    @Test
    void aListThatHoldsItselfIsRefused() throws IOException {
        assertThat(save("loop.yaml", "&a {kind: List, items: [*a]}")).isEmpty();
        assertThat(complaints).singleElement().asString().contains("nested in its own anchor");
    }

    @Test
    void aHundredThousandBadAddressesMakeOneComplaint() throws IOException {
        assertThat(save("web.yaml", WEB + "  externalIPs: [" + "x, ".repeat(190_000) + "]"))
                .isEmpty();
        assertThat(complaints).singleElement().asString().contains("spec.externalIPs[0]");
    }

    @Test
    void aWholeClusterAsKubectlPrintsItIsWithinTheLimits() throws IOException {
        StringBuilder list = new StringBuilder("apiVersion: v1\nkind: List\nitems:\n");
        for (int i = 0; i < 5000; i++) {
            list.append(PRINTED.replace("web", "web" + i))
                    .append(PRINTED_ENDPOINT.replace("web", "web" + i).repeat(5));
        }
        assertThat(save("all.yaml", list.toString())).hasSize(10_000);
        assertThat(complaints).isEmpty();
    }

    @Test
    void aFileIsTakenInOnlyWhenItsWriterHasClosedIt() throws IOException {
        try (OutputStream writer = Files.newOutputStream(folder.resolve("web.yaml"))) {
            writer.write(WEB.getBytes(UTF_8));
            for (int i = 0; i < 100; i++) {
                directory.scan(Set.of());
            }
            assertThat(directory.takeChanges()).isEmpty();
            assertThat(directory.hasUnknownContent()).isTrue();
            assertThat(complaints).singleElement().asString().contains("web.yaml: a program has it open for writing");
        }
        directory.scan(Set.of());
        assertThat(directory.takeChanges()).containsExactly(WEB_WITH_DEFAULTS);
        assertThat(directory.hasUnknownContent()).isFalse();
    }

    private List<ClusterEvent> save(String name, String text) throws IOException {
        directory.scan(Set.of(Files.writeString(folder.resolve(name), text)));
        return directory.takeChanges();
    }
}
