package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.it.node.Patience.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.NodeCondition;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.node.LabNode;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Pods from the API on a node as today's distributions make it: cgroup v2, with the systemd driver. */
@NodeTest
@Tag("slow")
@Tag("cgroup2")
class CgroupV2IT {
    /** dd holds its block while it waits for a reader that never reads. The kubelet calls a victim that exits 0 Succeeded. */
    private static final String HOLDING = """
            containers:
            - name: main
              args: ['dd if=/dev/zero bs=%dM count=1 | sleep 86400 & exec sleep 86400']
              resources: {requests: {memory: %dMi}}
            """;

    @Test
    void aDeploymentRollsOutServesRollsAgainAndScalesDown(Scenario lab) {
        joinNode(lab, "{}");

        WorkloadsIT.rollADeployment(lab);
    }

    @Test
    void statisticsReportWhatAPodUses(Scenario lab) {
        joinNode(lab, "volumeStatsAggPeriod: 2s");

        StatisticsIT.measureAPod(lab);
    }

    @Test
    @OursOnly
    void cadvisorsSeriesAgreeWithTheKubelets(Scenario lab) {
        joinNode(lab, "{}");

        MonitoringIT.compareWithTheKubelet(lab);
    }

    @Test
    void whenPodsRunShortOfMemoryTheOneOverItsRequestIsEvicted(Scenario lab) {
        // Pods have 400 MiB, of which they may use 250.
        LabNode node = joinNode(lab, """
                kubeReserved: {memory: %dMi}
                evictionHard: {memory.available: 150Mi}
                evictionPressureTransitionPeriod: 1s
                nodeStatusUpdateFrequency: 1s
                """.formatted(machineMebibytes() - 400));
        LabPod larger = lab.pod("larger", HOLDING.formatted(170, 200)).awaitReady();
        // Longer than the 10 s between two rounds.
        throughout(
                Duration.ofSeconds(12),
                () -> assertThat(memoryPressure(lab, node)).isEqualTo("False"));

        LabPod greedy = lab.pod("greedy", HOLDING.formatted(120, 10)).awaitPhase("Failed");

        assertThat(greedy.status().getReason()).isEqualTo("Evicted");
        assertThat(greedy.status().getMessage()).contains("The node was low on resource: memory");
        greedy.awaitEvent("Warning Evicted");
        eventually(() -> assertThat(memoryPressure(lab, node)).isEqualTo("False"));
        assertThat(larger.condition("Ready")).isEqualTo("True");
        assertThat(larger.container().getRestartCount()).isZero();
    }

    private static LabNode joinNode(Scenario lab, String config) {
        LabNode node = lab.own(lab.rack().bootWithSystemd(lab.variant()));
        assertThat(new Cgroups(node.machine()).isVersion2()).isTrue();
        node.agent().configure(config);
        lab.cluster().join(node);
        return node;
    }

    private static String memoryPressure(Scenario lab, LabNode node) {
        return lab.cluster()
                .condition(node, "MemoryPressure")
                .map(NodeCondition::getStatus)
                .orElseThrow();
    }

    private static long machineMebibytes() {
        String kibibytes = Scratch.read(Path.of("/proc/meminfo")).replaceFirst("(?s)MemTotal: *(\\d+).*", "$1");
        return Long.parseLong(kibibytes) / 1024;
    }
}
