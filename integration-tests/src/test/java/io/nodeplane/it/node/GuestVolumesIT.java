package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.cri.proto.Csi;
import io.nodeplane.cri.proto.Csi.Capabilities;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.Claims;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.TestCsiDriver;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Block devices and NFS. Loop devices and an NFS server belong to the whole kernel, so these run in the guest. */
@NodeTest
@Tag("slow")
@Tag("cgroup2")
class GuestVolumesIT {
    private static final String RAW = """
            volumes: [{name: data, persistentVolumeClaim: {claimName: %s}}]
            containers: [{name: main, volumeDevices: [{name: data, devicePath: /dev/data}]}]
            """;

    @BeforeAll
    static void loadModules() {
        Shell.run("modprobe", "-a", "loop", "nfsv4", "nfsd");
    }

    @Test
    void rawDevicesOfADriverAndOfTheNodeReachTheContainerAndAreReleased(Scenario lab) {
        String ofDriver = newDevice();
        String local = newDevice();
        try (TestCsiDriver driver = lab.csiDriver("attachRequired: false", Capabilities.Type.STAGE_UNSTAGE_VOLUME)) {
            driver.socket().listen();
            lab.apply(Claims.of(
                    lab.namespace(),
                    "csi",
                    "Block",
                    "csi: {driver: %s, volumeHandle: raw, volumeAttributes: {device: %s}}"
                            .formatted(driver.name(), ofDriver)));
            lab.apply(Claims.of(lab.namespace(), "local", "Block", onTheNode(lab, local)));
            List<LabPod> pods = List.of(lab.pod("csi", RAW.formatted("csi")), lab.pod("local", RAW.formatted("local")));

            pods.forEach(pod -> pod.awaitReady().sh("echo kept | dd of=/dev/data conv=fsync"));
            pods.forEach(LabPod::delete);
            pods.forEach(LabPod::awaitGone);

            eventually(() -> assertThat(driver.changes())
                    .containsExactly(
                            "NodeStageVolume", "NodePublishVolume", "NodeUnpublishVolume", "NodeUnstageVolume"));
            assertThat(driver.socket()
                            .requests("NodePublishVolume", Csi.PublishRequest.class)
                            .getFirst()
                            .getTargetPath())
                    .isEqualTo("/var/lib/kubelet/plugins/kubernetes.io/csi/volumeDevices/publish/%s-csi/%s"
                            .formatted(lab.namespace(), pods.getFirst().uid()));
            assertThat(List.of(ofDriver, local))
                    .allMatch(device -> Shell.run("head", "-c", "4", device).equals("kept"));
            assertThat(lab.machine().mountPoints()).noneMatch(path -> path.contains("volumeDevices"));
        }
    }

    @Test
    @OursOnly
    void theLoopDeviceOfAKubeletIsReleasedWithItsPod(Scenario lab) {
        LabNode node = lab.own(lab.rack().boot(lab.variant().asUpstream()));
        node.agent().withoutKubeProxy();
        lab.cluster().join(node);
        lab.apply(Claims.of(lab.namespace(), "local", "Block", onTheNode(lab, newDevice())));
        LabPod pod = lab.pod("local", RAW.formatted("local")).awaitReady();
        assertThat(node.machine().sh("losetup --list")).contains(pod.uid());

        node.agent().handOverTo(lab.variant());
        pod.delete();
        pod.awaitGone();

        assertThat(node.machine().sh("losetup --list")).doesNotContain(pod.uid());
        assertThat(node.machine().mountPoints()).noneMatch(path -> path.contains("volumeDevices"));
    }

    /** cAdvisor gives a loop device no name. */
    @Test
    @OursOnly
    void cadvisorsDiskSeriesAgreeWithTheKubelets(Scenario lab) {
        LabNode node = lab.joinNode("{}");
        String device = newDevice();
        lab.apply(Claims.of(lab.namespace(), "local", "Block", onTheNode(lab, device)));
        lab.pod("busy", RAW.formatted("local")).awaitReady().sh("""
                dd if=/dev/zero of=/dev/data bs=64k count=32 oflag=direct
                dd if=/dev/data of=/dev/null bs=64k count=16 iflag=direct
                """);
        SecurePort admin = SecurePort.asAdmin(node);
        Runnable check = () -> {
            String page = admin.get("/metrics/cadvisor");
            assertThat(Stream.of("writes", "writes_bytes", "reads", "reads_bytes")
                            .map(name -> MonitoringIT.value(
                                    page,
                                    "container_fs_" + name + "_total",
                                    "container=\"main\",device=\"(" + device + ")?\"")))
                    .containsExactly(32.0, 32 * 65_536.0, 16.0, 16 * 65_536.0);
        };

        check.run();
        node.agent().withoutKubeProxy().handOverTo(lab.variant().asUpstream());
        eventually(check::run);
    }

    @Test
    void aBlankDeviceIsFormattedOnceAndOneWithOtherDataNever(Scenario lab) {
        String taken = newDevice();
        Shell.run("mkswap", "--label=theirs", taken);
        lab.apply(Claims.of(
                lab.namespace(), "blank", "Filesystem", "mountOptions: [noatime], " + onTheNode(lab, newDevice())));
        lab.apply(Claims.of(lab.namespace(), "taken", "Filesystem", onTheNode(lab, taken)));
        LabPod refused = lab.pod("refused", Claims.user("taken"));

        LabPod writer = lab.pod("writer", Claims.user("blank")).awaitReady();
        assertThat(writer.sh("echo kept >/data/note; grep ' /data ' /proc/mounts"))
                .contains("ext4", "noatime");
        writer.delete();
        writer.awaitGone();
        eventually(() ->
                assertThat(lab.machine().mountPoints()).noneMatch(path -> path.contains(lab.namespace() + "-blank")));

        assertThat(lab.pod("reader", Claims.user("blank")).awaitReady().sh("cat /data/note"))
                .isEqualTo("kept");
        refused.awaitEvent("Warning FailedMount");
        assertThat(Shell.run("blkid", "-p", taken)).contains("theirs");
    }

    @Test
    void aDeadNfsServerHangsOnlyItsOwnPods(Scenario lab) {
        Path export = Scratch.folder("export");
        lab.machine().overlay("/usr/sbin");
        lab.machine()
                .sh(
                        "cp \"$(command -v mount.nfs)\" /usr/sbin/mount.nfs.new; mv /usr/sbin/mount.nfs.new /usr/sbin/mount.nfs");
        try (Daemon _ = new Daemon(List.of("unshare", "--mount", "sh", "-ec", """
                mount -t tmpfs tmpfs /var/lib; mkdir /var/lib/nfs; touch /var/lib/nfs/etab
                mount -t tmpfs tmpfs %s; mount -t nfsd nfsd /proc/fs/nfsd
                exportfs -i -o rw,fsid=0,no_root_squash,insecure,no_subtree_check '*:%1$s'
                rpc.nfsd --no-nfs-version 3 --grace-time 10 --lease-time 10
                exec rpc.mountd --foreground --no-nfs-version 3
                """.formatted(export)))) {
            String source = "nfs: {server: %s, path: /}".formatted(lab.machine().gateway());
            lab.apply(Claims.of(lab.namespace(), "share", "Filesystem", "mountOptions: [nfsvers=4.1], " + source));
            LabPod writer = lab.pod("writer", Claims.user("share")).awaitReady();
            writer.sh("echo kept >/data/note");
            LabPod reader = lab.pod(
                            "reader",
                            "{volumes: [{name: data, %s}], containers: [{name: main, volumeMounts: [{name: data, mountPath: /data}]}]}"
                                    .formatted(source))
                    .awaitReady();
            assertThat(reader.sh("cat /data/note")).isEqualTo("kept");

            Shell.run("iptables-legacy", "-I", "INPUT", "-p", "tcp", "--dport", "2049", "-j", "DROP");
            LabPod late = lab.pod("late", Claims.user("share"));
            LabPod other = lab.pod("other", "containers: [{name: main}]").awaitReady();
            SecurePort.asAdmin(lab.node()).get("/stats/summary");
            reader.delete();
            other.delete();
            other.awaitGone();
            if (lab.runsNodeplane()) {
                reader.awaitGone(); // The kubelet waits for the server before it unmounts.
            }
            assertThat(late.status().getPhase()).isEqualTo("Pending");

            Shell.run("iptables-legacy", "-D", "INPUT", "-p", "tcp", "--dport", "2049", "-j", "DROP");
            assertThat(late.awaitReady().sh("cat /data/note")).isEqualTo("kept");
            Stream.of(writer, late).forEach(LabPod::delete);
            Stream.of(reader, writer, late).forEach(LabPod::awaitGone);
            assertThat(lab.machine().mountPoints()).noneMatch(path -> path.contains("kubernetes.io~nfs"));
        }
    }

    private static String newDevice() {
        return Shell.script(Scratch.folder("device"), "truncate --size=16M disk; losetup --find --show disk")
                .strip();
    }

    private static String onTheNode(Scenario lab, String device) {
        return "local: {path: %s}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}"
                .formatted(device, lab.node().name());
    }
}
