package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.it.node.Patience.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.LabNode;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** What the agent does when the node, or a pod's share of it, runs out. */
@NodeTest
class EvictionIT {
    /** A pod that takes so many megabytes of disk. It ignores SIGTERM: the kubelet calls a victim that exits 0 Succeeded. */
    private static final String USING = """
            volumes: [{name: work, emptyDir: {}}]
            containers:
            - name: main
              args: [dd if=/dev/zero of=/data/first bs=1M count=%d; exec sleep 86400]
              volumeMounts: [{name: work, mountPath: /data}]
            """;

    private static final String QUICK = """
            evictionPressureTransitionPeriod: 1s
            nodeStatusUpdateFrequency: 1s
            volumeStatsAggPeriod: 1s
            """;

    @Test
    void aFullDiskFirstFreesImagesAndThenEvictsTheGreediestOrdinaryPod(Scenario lab) {
        LabNode node = lab.own(lab.rack().boot(lab.variant(), 400));
        Image ballast = Image.ballast("lab.test/ballast:1", 30);
        node.containerd().load(ballast);
        node.agent().configure(QUICK).configure("""
                evictionHard: {nodefs.available: 50Mi, imagefs.available: 50Mi}
                imageGCHighThresholdPercent: 100
                imageMinimumGCAge: 1ms
                """);
        lab.cluster().join(node);
        // The first two use more than the hog ever will.
        List<LabPod> spared = List.of(
                lab.staticPod("static", USING.formatted(110)),
                lab.pod("critical", "priorityClassName: system-node-critical\n" + USING.formatted(110)),
                lab.pod("modest", USING.formatted(1)));
        LabPod hog = lab.pod("hog", USING.formatted(5)).awaitReady();
        spared.forEach(pod -> pod.awaitReady().sh("until pidof sleep; do sleep 0.1; done"));

        leaveFree(hog, "second", 40);

        eventually(() -> assertThat(node.containerd().images()).doesNotContain(ballast.name()));
        awaitCondition(lab, "DiskPressure", "KubeletHasNoDiskPressure");
        throughout(
                Duration.ofSeconds(2), () -> assertThat(hog.condition("Ready")).isEqualTo("True"));

        // It lasts only until the hog has gone, which a poll could miss.
        Future<List<Node>> pressed = lab.api()
                .nodes()
                .withName(node.name())
                .informOnCondition(nodes -> nodes.stream()
                        .flatMap(each -> each.getStatus().getConditions().stream())
                        .anyMatch(condition -> condition.getReason().equals("KubeletHasDiskPressure")));
        leaveFree(hog, "third", 40);
        assertThat(pressed).succeedsWithin(Patience.LIMIT);
        expectEvicted(hog, "The node was low on resource: ephemeral-storage");
        assertThat(hog.condition("DisruptionTarget")).isEqualTo("True TerminationByKubelet");
        awaitCondition(lab, "DiskPressure", "KubeletHasNoDiskPressure");
        assertThat(spared).extracting(pod -> pod.condition("Ready")).containsOnly("True");
    }

    @Test
    void aSoftThresholdEvictsByPriorityAndNeverStaticOrCriticalPods(Scenario lab) {
        // Early, as admission looks it up in a cache.
        lab.kubectl().run("create", "priorityclass", "valued", "--value=1000");
        // No machine has this much to spare, so the pressure never ends.
        LabNode node = lab.joinNode(QUICK + """
                evictionSoft: {memory.available: 100Ti}
                evictionSoftGracePeriod: {memory.available: 10s}
                """);

        awaitCondition(lab, "MemoryPressure", "KubeletHasInsufficientMemory");
        String bestEffort = "nodeName: " + node.name() + "\n" + USING.formatted(0);
        String burstable = bestEffort + "  resources: {requests: {cpu: 1m}}\n";

        List<LabPod> spared = List.of(
                lab.staticPod("static", USING.formatted(0)),
                lab.pod("critical", bestEffort + "priorityClassName: system-cluster-critical"));
        LabPod plain = lab.pod("plain", burstable);
        LabPod valued = lab.pod("valued", burstable + "priorityClassName: valued");

        expectEvicted(lab.pod("refused", bestEffort), "The node had condition: [MemoryPressure]");
        expectEvicted(plain, "The node was low on resource: memory");
        expectEvicted(valued, "The node was low on resource: memory");
        assertThat(firstFailedVersion(plain)).isLessThan(firstFailedVersion(valued));
        eventually(() -> assertThat(MonitoringIT.value(
                        SecurePort.asAdmin(node).get("/metrics"),
                        "kubelet_evictions",
                        "eviction_signal=\"memory.available\""))
                .isEqualTo(2));
        spared.forEach(LabPod::awaitReady);
        // Longer than the 10 s between two rounds.
        throughout(
                Duration.ofSeconds(12),
                () -> assertThat(spared)
                        .extracting(pod -> pod.condition("Ready"))
                        .containsOnly("True"));
    }

    @Test
    void wantOfProcessIdsOrInodesShowsInTheConditions(Scenario lab) {
        lab.joinNode(QUICK + """
                evictionSoft: {pid.available: 1G, nodefs.inodesFree: 1T}
                evictionSoftGracePeriod: {pid.available: 1h, nodefs.inodesFree: 1h}
                """);

        awaitCondition(lab, "PIDPressure", "KubeletHasInsufficientPID");
        awaitCondition(lab, "DiskPressure", "KubeletHasDiskPressure");
        awaitCondition(lab, "MemoryPressure", "KubeletHasSufficientMemory");
    }

    @Test
    void aPodOverItsOwnStorageLimitIsEvicted(Scenario lab) {
        LabPod overVolume =
                lab.pod("over-volume", USING.formatted(3).replace("emptyDir: {}", "emptyDir: {sizeLimit: 1Mi}"));
        LabPod overTotal =
                lab.pod("over-total", USING.formatted(3) + "  resources: {limits: {ephemeral-storage: 1Mi}}");
        LabPod within = lab.pod("within", USING.formatted(3).replace("emptyDir: {}", "emptyDir: {sizeLimit: 5Mi}"));

        expectEvicted(overVolume, "Usage of EmptyDir volume \"work\" exceeds the limit \"1Mi\"");
        expectEvicted(overTotal, "ephemeral local storage usage exceeds the total limit of containers 1Mi");
        assertThat(within.awaitReady().status().getPhase()).isEqualTo("Running");
    }

    private static void leaveFree(LabPod pod, String file, int megabytes) {
        pod.sh("dd if=/dev/zero of=/data/%s bs=1M count=$(($(df -m /data | awk 'END {print $4}') - %d))"
                .formatted(file, megabytes));
    }

    private static void awaitCondition(Scenario lab, String type, String reason) {
        eventually(() -> assertThat(lab.cluster().condition(lab.node(), type).map(NodeCondition::getReason))
                .hasValue(reason));
    }

    private static void expectEvicted(LabPod pod, String message) {
        PodStatus status = pod.awaitPhase("Failed").status();
        assertThat(status.getReason()).isEqualTo("Evicted");
        assertThat(status.getMessage()).contains(message);
        pod.awaitEvent("Warning Evicted", message);
    }

    private static long firstFailedVersion(LabPod pod) {
        return pod.history().stream()
                .filter(version -> version.getStatus().getPhase().equals("Failed"))
                .mapToLong(version -> Long.parseLong(version.getMetadata().getResourceVersion()))
                .min()
                .orElseThrow();
    }
}
