package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.it.node.Patience.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.LabNode;
import java.time.Duration;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** What the agent clears away, and what it must leave. */
@NodeTest
class GarbageIT {
    private static final String PODS = "/var/lib/kubelet/pods/";

    @Test
    void theOrphansOfACrashAreCollectedButNeverAcrossAMountPoint(Scenario lab) {
        LabNode node = lab.joinNode("{}");
        lab.pod("orphan", """
                volumes: [{name: memory, emptyDir: {medium: Memory}}, {name: disk, emptyDir: {}}]
                containers:
                - name: main
                  args: [echo litter >/disk/file; exec idle]
                  volumeMounts: [{name: memory, mountPath: /memory}, {name: disk, mountPath: /disk, subPath: part}]
                """).awaitReady();
        eventually(() -> assertThat(Remains.on(node).stream().map(remain -> remain.split(" ", 2)[0]))
                .contains("container", "address", "mount", "cgroup", "folder", "logs", "log"));

        node.agent().kill();
        lab.kubectl().run("delete", "pod", "orphan", "--force");
        String trapped = UUID.randomUUID().toString();
        // The kubelet sees a mount only by its device, and empties an emptyDir without looking.
        String precious = lab.onRealKubelet() ? Scratch.folder("precious").toString() : "/var/lib/precious";
        String mountPoint = PODS
                + trapped
                + (lab.onRealKubelet() ? "/containers/mounted" : "/volumes/kubernetes.io~empty-dir/disk/mounted");
        node.machine()
                .sh("mkdir -p %1$s %2$s; echo keep >%1$s/data; mount --bind %1$s %2$s".formatted(precious, mountPoint));
        node.agent().start();

        eventually(() -> assertThat(Remains.on(node)).allMatch(remain -> remain.contains(trapped)));
        assertThat(node.machine().file(precious + "/data")).hasContent("keep");
    }

    @Test
    void ofAContainerThatKeepsDyingOnlyTheNewestRunsAreKept(Scenario lab) {
        LabPod pod = lab.pod("mayfly", "containers: [{name: main, args: [sleep 2; exit 1]}]");
        String first = pod.awaitPhase("Running").containerId();
        String logs = "/var/log/pods/%s_mayfly_%s/main".formatted(lab.namespace(), pod.uid());

        eventually(() -> assertThat(lab.node().containerd().containers()).doesNotContain(first));

        eventually(() -> assertThat(lab.machine().list(logs)).isNotEmpty().doesNotContain("0.log"));
        eventually(() -> assertThat(lab.machine().list("/var/log/containers")).noneMatch(link -> link.contains(first)));
    }

    /**
     * The kubelet gets to its images only after five minutes. It has no keep-list, and spares the pause image only if
     * the runtime pins it, which containerd 1.6.20 does not.
     */
    @Test
    @OursOnly
    void byDiskUseAndByAgeUnusedImagesGoButForThePauseImageAndTheKeepList(Scenario lab) {
        LabNode node = lab.bootNode();
        Containerd containerd = node.containerd();
        Image unused = Image.ballast("lab.test/unused:1", 30);
        Image listed = Image.ballast("lab.test/listed:1", 1);
        Manifests.writeStatic(node, Manifests.pod("default", "user", "containers: [{name: main}]"));
        node.agent().startAlone();
        eventually(() ->
                assertThat(containerd.tasks()).extracting(Containerd.Task::name).contains("main"));
        containerd.load(unused);
        containerd.load(listed);

        // Images are collected at the start, and then only every minute.
        node.agent().kill();
        node.agent().configure("""
                imageGCHighThresholdPercent: 1
                imageGCLowThresholdPercent: 0
                imageMinimumGCAge: 1ms
                imageKeepList: [%s]
                """.formatted(listed.name())).start();

        eventually(() -> assertThat(containerd.images()).doesNotContain(unused.name()));
        throughout(
                Duration.ofSeconds(2),
                () -> assertThat(containerd.images()).contains(Image.BUSYBOX, Image.PAUSE, listed.name()));

        containerd.load(unused);
        node.agent().kill();
        node.agent()
                .configure("{imageGCHighThresholdPercent: 100, imageMaximumGCAge: 2ms}")
                .start();

        eventually(() -> assertThat(containerd.images()).doesNotContain(unused.name()));
        assertThat(containerd.images()).contains(Image.BUSYBOX, Image.PAUSE, listed.name());
    }

    /** containerd 2 names its pause image only for a sandbox, and here there is none. */
    @Test
    @OursOnly
    void thePauseImageStaysOnANodeWithoutPods(Scenario lab) {
        LabNode node = lab.bootNode();
        Image unused = Image.ballast("lab.test/unused:1", 30);
        node.containerd().load(unused);

        node.agent()
                .configure("{imageGCHighThresholdPercent: 1, imageGCLowThresholdPercent: 0, imageMinimumGCAge: 1ms}")
                .startAlone();

        eventually(() -> assertThat(node.containerd().images()).doesNotContain(unused.name(), Image.BUSYBOX));
        throughout(
                Duration.ofSeconds(2),
                () -> assertThat(node.containerd().images()).contains(Image.PAUSE));
    }
}
