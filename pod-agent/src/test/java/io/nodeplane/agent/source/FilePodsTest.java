package io.nodeplane.agent.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.api.model.Container;
import io.nodeplane.agent.admission.RuntimeFeatures;
import io.nodeplane.agent.admission.UnsupportedFields;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FilePodsTest {
    private static final String MANIFEST = """
            kind: Pod
            metadata: {name: etcd}
            spec:
              containers:
              - {name: main, image: etcd, livenessProbe: {httpGet: {port: 2381}}, resources: {limits: {cpu: 1}}}
            """;

    @TempDir
    Path folder;

    private FilePods source;

    @BeforeEach
    void watchTheFolder() {
        source = new FilePods(
                folder, Duration.ofSeconds(20), new StaticManifest("node-a", Origin.FILE, List.of()), () -> {});
    }

    @Test
    void aManifestGetsTheApisDefaults() throws IOException {
        NodePod pod = scan("etcd.yaml", MANIFEST).pods().getFirst();
        Container main = pod.containers().getFirst().spec();

        assertThat(pod).hasToString("default/etcd-node-a");
        assertThat(main.getImagePullPolicy()).isEqualTo("Always");
        assertThat(main.getLivenessProbe().getPeriodSeconds()).isEqualTo(10);
        assertThat(main.getLivenessProbe().getHttpGet().getPort().getIntVal()).isEqualTo(2381);
        assertThat(pod.containers().getFirst().resources().requests().get("cpu"))
                .isEqualTo(1000);
    }

    /** A release that computed another UID would restart every static pod of a node at its upgrade. */
    @Test
    void theUidFollowsTheContentAloneAndNeverChangesBetweenReleases() throws IOException {
        String uid = scan("etcd.yaml", MANIFEST).pods().getFirst().uid();

        assertThat(uid).isEqualTo("6905b61e40f933d282312e825e9d70ad");
        assertThat(scan("etcd.yaml", "\uFEFF# A remark\r\n" + MANIFEST.replace("\n", "\r\n"))
                        .pods()
                        .getFirst()
                        .uid())
                .isEqualTo(uid);
        assertThat(scan("etcd.yaml", MANIFEST.replace("2381", "2382"))
                        .pods()
                        .getFirst()
                        .uid())
                .isNotEqualTo(uid);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            name: etcd  | name: ../../etc
            name: main  | name: ../main
            image: etcd | image: ''
            cpu: 1      | cpu: plenty
            kind: Pod   | kind: Deployment
            containers: | containers: {
            spec:       | spek:
            """)
    void aBrokenVersionLeavesTheLastGoodOne(String good, String bad) throws IOException {
        assertThat(scan("etcd.yaml", MANIFEST.replace(good, bad))).isEqualTo(new PodSource.Listing(List.of(), false));
        PodSource.Listing before = scan("etcd.yaml", MANIFEST);

        assertThat(scan("etcd.yaml", MANIFEST.replace(good, bad))).isEqualTo(before);
        assertThat(scan("etcd.yaml", "")).isEqualTo(before);
    }

    @ParameterizedTest
    @ValueSource(strings = {".etcd.yaml.swp", "etcd.yaml~", "etcd.yaml.bak", "#etcd.yaml#", "etcd.yaml.dpkg-old"})
    void backupsAreNotManifests(String name) throws IOException {
        assertThat(scan(name, MANIFEST)).isEqualTo(new PodSource.Listing(List.of(), true));
    }

    @Test
    void aPodDoesNotStartWithoutTheContainerThatItsWriterHasNotReachedYet() throws IOException {
        PodSource.Listing before = scan("etcd.yaml", MANIFEST.replace("2381", "2380"));
        try (OutputStream writer = Files.newOutputStream(folder.resolve("etcd.yaml"))) {
            writer.write(MANIFEST.getBytes(UTF_8));
            source.start();
            await().during(Duration.ofSeconds(3))
                    .until(() -> source.listing().orElseThrow().equals(before));
            writer.write("  - {name: second, image: etcd}\n".getBytes(UTF_8));
            await().during(Duration.ofSeconds(1))
                    .until(() -> source.listing().orElseThrow().equals(before));
        }
        await().untilAsserted(() -> assertThat(
                        source.listing().orElseThrow().pods().getFirst().containers())
                .hasSize(2));
    }

    @Test
    void aPodOutlivesEachStepOfAConfigMapUpdateThatRenamesItsFile() throws IOException {
        Files.writeString(Files.createDirectory(folder.resolve("..1")).resolve("old.yaml"), MANIFEST);
        Files.writeString(Files.createDirectory(folder.resolve("..2")).resolve("new.yaml"), MANIFEST);
        Files.createSymbolicLink(folder.resolve("..data"), Path.of("..1"));
        Files.createSymbolicLink(folder.resolve("old.yaml"), Path.of("..data/old.yaml"));
        PodSource.Listing before = scan();
        assertThat(before.pods()).hasSize(1);

        Files.move(
                Files.createSymbolicLink(folder.resolve("..data_tmp"), Path.of("..2")),
                folder.resolve("..data"),
                StandardCopyOption.ATOMIC_MOVE);
        assertThat(scan()).isEqualTo(before);
        Files.createSymbolicLink(folder.resolve("new.yaml"), Path.of("..data/new.yaml"));
        assertThat(scan()).isEqualTo(before);
        Files.delete(folder.resolve("old.yaml"));
        assertThat(scan()).isEqualTo(before);
        Files.delete(folder.resolve("new.yaml"));
        assertThat(scan().pods()).isEmpty();
    }

    @Test
    void whatKubectlAddsToAPodRestartsNothing() throws IOException {
        String printed = MANIFEST.replace("{name: etcd}", """
        {name: etcd, namespace: default, resourceVersion: "7", creationTimestamp: "2026-01-01T00:00:00Z",
          managedFields: [{manager: kubectl, fieldsV1: {"f:spec": {".": {}}}}]}""")
                + "status: {phase: Running, conditions: [{type: Ready, status: 'True', lastProbeTime: null}]}\n";
        assertThat(scan(
                        "etcd.yaml",
                        "apiVersion: v1\nkind: List\nmetadata: {resourceVersion: ''}\nitems:\n-\n" + printed.indent(2)))
                .isEqualTo(scan("etcd.yaml", MANIFEST));
    }

    @Test
    void anUnknownFieldIsNamedAndItsPodRuns() throws IOException {
        List<String> warnings = new ArrayList<>();
        byte[] misspelt = MANIFEST.replace("liveness", "livenes").getBytes(UTF_8);

        List<NodePod> pods = new StaticManifest("node-a", Origin.FILE, List.of())
                .read(YamlFile.read("etcd.yaml", misspelt), warnings::add);

        assertThat(pods)
                .singleElement()
                .satisfies(pod -> assertThat(UnsupportedFields.in(pod, RuntimeFeatures.NONE))
                        .isEmpty());
        assertThat(warnings)
                .containsExactly("etcd.yaml, line 5: spec.containers[0].livenesProbe: unknown field, ignored");
    }

    @Test
    void aPodThatIsNowReadDifferentlyRemembersItsFirstUid() throws IOException {
        NodePod named = scan("etcd.yaml", MANIFEST.replace("name: etcd", "name: etcd, uid: abc-123"))
                .pods()
                .getFirst();
        assertThat(named.uid()).isEqualTo("abc-123");
        assertThat(named.firstReleaseUid()).hasValue("6905b61e40f933d282312e825e9d70ad");

        assertThat(scan("etcd.yaml", MANIFEST.replace("name: etcd", "name: etcd, uid: ../etc"))
                        .pods())
                .map(NodePod::uid)
                .containsExactly("6905b61e40f933d282312e825e9d70ad");

        String withMode = MANIFEST + "  volumes: [{name: v, downwardAPI: {defaultMode: %s}}]\n";
        NodePod decimal = scan("etcd.yaml", withMode.formatted("440")).pods().getFirst();
        NodePod octal = scan("etcd.yaml", withMode.formatted("0440")).pods().getFirst();
        assertThat(octal.spec().getVolumes().getFirst().getDownwardAPI().getDefaultMode())
                .isEqualTo(0440);
        assertThat(octal.firstReleaseUid()).hasValue(decimal.uid());
        assertThat(decimal.firstReleaseUid()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"1e-99999999, 1", "1e99999999, 2251799813685247"})
    @Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void anAbsurdQuantityDoesNotHoldUpTheReader(String cpu, long millis) throws IOException {
        NodePod pod = scan("etcd.yaml", MANIFEST.replace("cpu: 1", "cpu: " + cpu))
                .pods()
                .getFirst();

        assertThat(pod.containers().getFirst().resources().requests().get("cpu"))
                .isEqualTo(millis);
    }

    private PodSource.Listing scan() throws IOException {
        source.scan();
        return source.listing().orElseThrow();
    }

    private PodSource.Listing scan(String name, String content) throws IOException {
        Files.writeString(folder.resolve(name), content);
        return scan();
    }
}
