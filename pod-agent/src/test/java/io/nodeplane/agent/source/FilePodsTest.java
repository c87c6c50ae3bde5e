package io.nodeplane.agent.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Container;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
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
        Container main = pod.members().getFirst().spec();

        assertThat(pod).hasToString("default/etcd-node-a");
        assertThat(main.getImagePullPolicy()).isEqualTo("Always");
        assertThat(main.getLivenessProbe().getPeriodSeconds()).isEqualTo(10);
        assertThat(main.getLivenessProbe().getHttpGet().getPort().getIntVal()).isEqualTo(2381);
        assertThat(pod.members().getFirst().resources().requests().get("cpu")).isEqualTo(1000);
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
            liveness    | livenes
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

    private PodSource.Listing scan(String name, String content) throws IOException {
        Files.writeString(folder.resolve(name), content);
        source.scan();
        return source.listing().orElseThrow();
    }
}
