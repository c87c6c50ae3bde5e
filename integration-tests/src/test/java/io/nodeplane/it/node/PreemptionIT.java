package io.nodeplane.it.node;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.node.LabNode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@NodeTest
@Tag("plugins")
class PreemptionIT {
    @Test
    void aCriticalPodTakesThePlaceOfTheLeastImportantOneOnceThatHasStopped(Scenario lab) {
        LabNode node = lab.joinNode("maxPods: 2");
        LabPod burstable = lab.pod("burstable", "containers: [{name: main, resources: {requests: {cpu: 10m}}}]")
                .awaitReady();
        LabPod victim = lab.pod(
                        "best-effort",
                        "{terminationGracePeriodSeconds: 3, containers: [{name: main, command: [sleep, '86400']}]}")
                .awaitReady();

        LabPod critical = lab.pod(
                        "critical",
                        "{nodeName: %s, priorityClassName: system-node-critical, containers: [{name: main}]}"
                                .formatted(node.name()))
                .awaitReady();

        assertThat(victim.awaitPhase("Failed").status().getReason()).isEqualTo("Preempting");
        assertThat(victim.condition("DisruptionTarget")).isEqualTo("True TerminationByKubelet");
        assertThat(critical.container().getState().getRunning().getStartedAt())
                .isGreaterThanOrEqualTo(
                        victim.container().getState().getTerminated().getFinishedAt());
        assertThat(burstable.status().getPhase()).isEqualTo("Running");
    }
}
