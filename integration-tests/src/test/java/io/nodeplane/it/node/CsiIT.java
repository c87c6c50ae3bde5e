package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.storage.CSINodeDriver;
import io.grpc.Status;
import io.nodeplane.cri.proto.Csi;
import io.nodeplane.cri.proto.Csi.Capabilities;
import io.nodeplane.cri.proto.Plugins;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.Claims;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.TestCsiDriver;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** CSI volumes, from a driver's registration to the last unmount. */
@NodeTest
@Tag("plugins")
class CsiIT {
    static final String STAGE = "NodeStageVolume";
    static final String PUBLISH = "NodePublishVolume";
    static final String UNPUBLISH = "NodeUnpublishVolume";
    static final String UNSTAGE = "NodeUnstageVolume";
    private static final String KEY = "csi.storage.k8s.io/";

    @Test
    void aDriverIsAnnouncedWhileItsSocketExists(Scenario lab) {
        try (TestCsiDriver driver = lab.csiDriver("")) {
            driver.socket().listen();

            eventually(() -> assertThat(entriesOf(driver, lab)).singleElement().satisfies(entry -> {
                assertThat(entry.getNodeID()).isEqualTo("id-" + lab.node().name());
                assertThat(entry.getTopologyKeys()).containsExactly(driver.name() + "/shelf");
                assertThat(entry.getAllocatable().getCount()).isEqualTo(20);
            }));
            assertThat(lab.nodeObject().getMetadata().getAnnotations().get("csi.volume.kubernetes.io/nodeid"))
                    .contains(driver.name());
            eventually(() -> assertThat(
                            driver.socket().requests("NotifyRegistrationStatus", Plugins.RegistrationStatus.class))
                    .anyMatch(Plugins.RegistrationStatus::getRegistered));

            driver.socket().remove();

            eventually(() -> assertThat(entriesOf(driver, lab)).isEmpty());
            assertThat(lab.nodeObject().getMetadata().getLabels()).containsEntry(driver.name() + "/shelf", "top");
        }
    }

    @Test
    void aDriverWhoseTopologyContradictsALabelIsToldSo(Scenario lab) {
        try (TestCsiDriver driver = lab.csiDriver("")) {
            lab.kubectl().run("label", "node", lab.node().name(), driver.name() + "/shelf=bottom");
            lab.pod("later", "containers: [{name: main}]").awaitReady(); // By now the node has seen the label.
            driver.socket().listen();

            eventually(() -> assertThat(
                            driver.socket().requests("NotifyRegistrationStatus", Plugins.RegistrationStatus.class))
                    .anyMatch(status ->
                            !status.getRegistered() && status.getError().contains("collision")));
            assertThat(entriesOf(driver, lab)).isEmpty();
        }
    }

    @Test
    void aDiskIsAttachedStagedOnceForTwoPodsAndReleasedAfterTheLast(Scenario lab) {
        try (TestCsiDriver driver = lab.csiDriver(
                "podInfoOnMount: true, tokenRequests: [{audience: vault}]",
                Capabilities.Type.STAGE_UNSTAGE_VOLUME,
                Capabilities.Type.GET_VOLUME_STATS)) {
            driver.socket().listen();
            lab.apply("{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {key: sesame}}");
            lab.apply(Claims.of(lab.namespace(), "disk", "Filesystem", """
                    mountOptions: [noatime], csi: {driver: %s, volumeHandle: disk, fsType: ext4, volumeAttributes: {tier: gold},
                      nodeStageSecretRef: {namespace: %s, name: keys}, nodePublishSecretRef: {namespace: %2$s, name: keys}}""".formatted(driver.name(), lab.namespace())));
            String inUse = "kubernetes.io/csi/" + driver.name() + "^disk";

            LabPod first = lab.pod("first", "securityContext: {runAsUser: 1000, fsGroup: 2000}\n" + Claims.user("disk"))
                    .awaitReady();
            LabPod second = lab.pod("second", Claims.user("disk")).awaitReady();

            assertThat(first.sh("echo kept >/data/note; stat -c %g /data/note")).isEqualTo("2000");
            assertThat(second.sh("cat /data/note")).isEqualTo("kept");
            assertThat(lab.nodeObject().getStatus().getVolumesInUse()).contains(inUse);
            expectRequests(driver, first);
            expectStatistics(lab);

            first.delete();
            first.awaitGone();
            assertThat(driver.changes()).containsExactly(STAGE, PUBLISH, UNPUBLISH);
            second.delete();
            second.awaitGone();

            eventually(() ->
                    assertThat(lab.nodeObject().getStatus().getVolumesInUse()).doesNotContain(inUse));
            assertThat(driver.changes()).containsExactly(STAGE, PUBLISH, UNPUBLISH, UNSTAGE);
            assertThat(lab.machine().mountPoints())
                    .noneMatch(path -> path.contains(driver.name()) || path.contains(lab.namespace() + "-disk"));
            assertThat(driver.disk("disk").resolve("note")).hasContent("kept");
            eventually(() -> assertThat(lab.nodeObject().getStatus().getVolumesAttached())
                    .noneMatch(volume -> volume.getName().equals(inUse)));
        }
    }

    @Test
    void anInlineVolumeIsOnlyPublishedAndAgainAtEachSync(Scenario lab) {
        try (TestCsiDriver driver = lab.csiDriver(
                "volumeLifecycleModes: [Ephemeral], podInfoOnMount: true, requiresRepublish: true",
                Capabilities.Type.STAGE_UNSTAGE_VOLUME,
                Capabilities.Type.VOLUME_MOUNT_GROUP)) {
            driver.socket().listen();
            LabPod pod = lab.pod("inline", """
                    securityContext: {fsGroup: 2000}
                    volumes: [{name: data, csi: {driver: %s, fsType: ext4}}]
                    containers: [{name: main, volumeMounts: [{name: data, mountPath: /data, subPath: part}]}]
                    """.formatted(driver.name())).awaitReady();

            pod.sh("echo kept >/data/note");
            int before =
                    driver.socket().requests(PUBLISH, Csi.PublishRequest.class).size();
            pod.touch();
            eventually(() -> assertThat(driver.socket().requests(PUBLISH, Csi.PublishRequest.class))
                    .hasSizeGreaterThan(before));
            pod.delete();
            pod.awaitGone();

            Csi.PublishRequest request =
                    driver.socket().requests(PUBLISH, Csi.PublishRequest.class).getFirst();
            assertThat(request.getVolumeId())
                    .isEqualTo("csi-"
                            + Shell.attempt(List.of("sha256sum"), pod.uid() + "data")
                                    .output()
                                    .substring(0, 64));
            assertThat(request.getVolumeContextMap()).containsEntry(KEY + "ephemeral", "true");
            assertThat(request.getStagingPath()).isEmpty();
            assertThat(request.getCapability().getMount().getGroup()).isEqualTo("2000");
            assertThat(driver.changes()).containsExactly(PUBLISH, UNPUBLISH);
            assertThat(driver.disk(request.getVolumeId()).resolve("part/note")).hasContent("kept");
            assertThat(Shell.run(
                            "stat",
                            "-c",
                            "%g",
                            driver.disk(request.getVolumeId()).toString()))
                    .as("the driver's own job")
                    .isEqualTo("0\n");
        }
    }

    @Test
    void aPodWaitsWhileItsDriverIsAbsentFailsOrHangsAndOthersDoNot(Scenario lab) {
        try (TestCsiDriver driver = lab.csiDriver("attachRequired: false", Capabilities.Type.STAGE_UNSTAGE_VOLUME)) {
            lab.apply(Claims.onDriver(lab.namespace(), "disk", driver.name()));
            LabPod pod = lab.pod("waiting", Claims.user("disk"));
            pod.awaitEvent("Warning FailedMount", "not found in the list of registered CSI drivers");

            driver.socket().refuse(STAGE, Status.Code.INTERNAL);
            driver.socket().hangAfter(PUBLISH);
            driver.socket().listen();
            pod.awaitEvent("Warning FailedMount", "told to refuse");
            driver.socket().heal(STAGE);
            eventually(() -> assertThat(driver.changes()).containsExactly(STAGE, PUBLISH));
            lab.pod("other", "containers: [{name: main}]").awaitReady();
            assertThat(pod.status().getPhase()).isEqualTo("Pending");

            driver.socket().heal();
            pod.awaitReady().delete();
            pod.awaitGone();
            eventually(() -> assertThat(driver.changes()).containsExactly(STAGE, PUBLISH, UNPUBLISH, UNSTAGE));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "NodeStageVolume,   DEADLINE_EXCEEDED, NodeStageVolume NodeUnstageVolume",
        "NodePublishVolume, UNAVAILABLE,       NodeStageVolume NodePublishVolume NodeUnpublishVolume NodeUnstageVolume",
        "NodePublishVolume, INVALID_ARGUMENT,  NodeStageVolume NodePublishVolume NodeUnstageVolume"
    })
    void aCallIsUndoneUnlessItWasRefusedForCertain(String method, Status.Code code, String calls, Scenario lab) {
        try (TestCsiDriver driver = lab.csiDriver("attachRequired: false", Capabilities.Type.STAGE_UNSTAGE_VOLUME)) {
            if (code == Status.Code.INVALID_ARGUMENT) {
                driver.socket().refuse(method, code);
            } else {
                driver.socket().failAfter(method, code);
            }
            driver.socket().listen();
            lab.apply(Claims.onDriver(lab.namespace(), "disk", driver.name()));
            LabPod pod = lab.pod("unsure", Claims.user("disk"));
            pod.awaitEvent("Warning FailedMount", "told to");

            pod.delete();
            pod.awaitGone();

            eventually(() -> assertThat(driver.changes()).containsExactly(calls.split(" ", -1)));
            assertThat(lab.machine().mountPoints())
                    .noneMatch(path -> path.contains(driver.name()) || path.contains(pod.uid()));
        }
    }

    @Test
    void aDeletionWaitsForTheDriverAndTouchesNoData(Scenario lab) {
        try (TestCsiDriver driver = lab.csiDriver("attachRequired: false")) {
            driver.socket().listen();
            lab.apply(Claims.onDriver(lab.namespace(), "disk", driver.name()));
            LabPod pod = lab.pod("stuck", Claims.user("disk")).awaitReady();
            pod.sh("echo kept >/data/note");
            driver.socket().refuse(UNPUBLISH, Status.Code.INTERNAL);

            pod.delete();

            eventually(() -> assertThat(driver.socket().requests(UNPUBLISH, Csi.VolumeAtPath.class))
                    .hasSizeGreaterThan(2));
            pod.awaitPhase("Succeeded");
            assertThat(lab.podsOf("stuck")).hasSize(1);
            assertThat(lab.machine().mountPoints())
                    .anyMatch(path -> path.contains(pod.uid() + "/volumes/kubernetes.io~csi"));
            driver.socket().heal();
            driver.socket().listen(); // A restart of the driver.
            pod.awaitGone();
            assertThat(driver.changes()).containsExactly(PUBLISH, UNPUBLISH);
            assertThat(driver.disk("disk").resolve("note")).hasContent("kept");
        }
    }

    @Test
    void aMountedVolumeGrowsOnceItsDiskHas(Scenario lab) {
        try (TestCsiDriver driver = lab.csiDriver(
                "attachRequired: false", Capabilities.Type.STAGE_UNSTAGE_VOLUME, Capabilities.Type.EXPAND_VOLUME)) {
            driver.socket().listen();
            lab.apply(
                    "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: lab}, provisioner: lab.test/none, allowVolumeExpansion: true}");
            lab.apply(Claims.onDriver(lab.namespace(), "disk", driver.name()));
            LabPod pod = lab.pod("growing", Claims.user("disk")).awaitReady();

            // What a user and then the driver's resizer do.
            lab.kubectl().run("patch", "pvc", "disk", "--patch=spec: {resources: {requests: {storage: 2Gi}}}");
            lab.kubectl().run("patch", "pvc", "disk", "--subresource=status", """
                    --patch=status: {allocatedResources: {storage: 2Gi}, allocatedResourceStatuses: {storage: NodeResizePending},
                      conditions: [{type: FileSystemResizePending, status: "True"}]}""");
            lab.kubectl().run("patch", "pv", lab.namespace() + "-disk", "--patch=spec: {capacity: {storage: 2Gi}}");
            pod.touch();

            pod.awaitEvent("Normal FileSystemResizeSuccessful");
            eventually(() -> {
                var status = lab.api()
                        .persistentVolumeClaims()
                        .inNamespace(lab.namespace())
                        .withName("disk")
                        .get()
                        .getStatus();
                assertThat(status.getCapacity()).containsEntry("storage", new Quantity("2Gi"));
                assertThat(status.getAllocatedResourceStatuses()).isEmpty();
                assertThat(status.getConditions()).isEmpty();
            });
            Csi.ExpandRequest request = driver.socket()
                    .requests("NodeExpandVolume", Csi.ExpandRequest.class)
                    .getFirst();
            assertThat(request.getRange().getRequiredBytes()).isEqualTo(2L << 30);
            assertThat(request.getVolumePath()).endsWith("/mount");
            assertThat(request.getStagingPath()).endsWith("/globalmount");
            pod.delete();
            pod.awaitGone();
            eventually(() -> assertThat(driver.changes())
                    .containsExactly(STAGE, PUBLISH, "NodeExpandVolume", UNPUBLISH, UNSTAGE));
        }
    }

    private static void expectRequests(TestCsiDriver driver, LabPod pod) {
        List<Csi.StageRequest> stagings = driver.socket().requests(STAGE, Csi.StageRequest.class);
        assertThat(stagings).hasSize(1);
        Csi.StageRequest stage = stagings.getFirst();
        assertThat(stage.getPublishContextMap()).isEqualTo(Map.of("lun", "7"));
        assertThat(stage.getSecretsMap()).isEqualTo(Map.of("key", "sesame"));
        assertThat(stage.getVolumeContextMap()).isEqualTo(Map.of("tier", "gold"));
        assertThat(stage.getStagingPath())
                .matches("/var/lib/kubelet/plugins/kubernetes.io/csi/" + driver.name() + "/[0-9a-f]{64}/globalmount");
        assertThat(stage.getCapability())
                .isEqualTo(Csi.VolumeCapability.newBuilder()
                        .setMount(Csi.VolumeCapability.Mount.newBuilder()
                                .setFsType("ext4")
                                .addFlags("noatime"))
                        .setAccessMode(Csi.VolumeCapability.AccessMode.newBuilder()
                                .setMode(Csi.VolumeCapability.Mode.SINGLE_NODE_WRITER))
                        .build());

        Csi.PublishRequest publish =
                driver.socket().requests(PUBLISH, Csi.PublishRequest.class).getFirst();
        assertThat(publish.getTargetPath())
                .isEqualTo("/var/lib/kubelet/pods/%s/volumes/kubernetes.io~csi/%s-disk/mount"
                        .formatted(pod.uid(), pod.kubectl().namespace()));
        assertThat(List.of(
                        publish.getStagingPath(),
                        publish.getCapability(),
                        publish.getSecretsMap(),
                        publish.getPublishContextMap()))
                .isEqualTo(List.of(
                        stage.getStagingPath(),
                        stage.getCapability(),
                        stage.getSecretsMap(),
                        stage.getPublishContextMap()));
        assertThat(publish.getVolumeContextMap())
                .hasSize(7)
                .containsAllEntriesOf(Map.of(
                        "tier",
                        "gold",
                        KEY + "pod.name",
                        pod.name(),
                        KEY + "pod.uid",
                        pod.uid(),
                        KEY + "pod.namespace",
                        pod.kubectl().namespace(),
                        KEY + "serviceAccount.name",
                        "default",
                        KEY + "ephemeral",
                        "false"));
        JsonNode token = Documents.parse(publish.getVolumeContextOrThrow(KEY + "serviceAccount.tokens"))
                .path("vault");
        assertThat(token.path("token").asString()).startsWith("eyJ");
        assertThat(Instant.parse(token.path("expirationTimestamp").asString())).isInTheFuture();
    }

    private static void expectStatistics(Scenario lab) {
        SecurePort port = SecurePort.asAdmin(lab.node());
        String labels = "\\{namespace=\"" + lab.namespace() + "\",persistentvolumeclaim=\"disk\"} ";
        eventually(() -> assertThat(port.get("/metrics").lines())
                .anyMatch(line -> line.matches("kubelet_volume_stats_used_bytes" + labels + "300(\\.0)?"))
                .anyMatch(line -> line.matches("kubelet_volume_stats_inodes_free" + labels + "40(\\.0)?")));
        eventually(() -> assertThat(Documents.parse(port.get("/stats/summary")).findParents("pvcRef"))
                .anyMatch(volume -> volume.at("/pvcRef/namespace").asString().equals(lab.namespace())
                        && volume.path("capacityBytes").asInt() == 1000));
    }

    private static List<CSINodeDriver> entriesOf(TestCsiDriver driver, Scenario lab) {
        return Stream.ofNullable(lab.api()
                        .storage()
                        .v1()
                        .csiNodes()
                        .withName(lab.node().name())
                        .get())
                .flatMap(node -> Stream.ofNullable(node.getSpec().getDrivers()).flatMap(List::stream))
                .filter(entry -> entry.getName().equals(driver.name()))
                .toList();
    }
}
