package io.nodeplane.it.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.util.List;
import org.junit.jupiter.api.Test;

/** Pods that name a RuntimeClass. */
@NodeTest
class RuntimeClassIT {
    @Test
    void theHandlerMustExistAndTheOverheadIsAddedToThePodsLimits(Scenario lab) {
        lab.apply("""
                {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: padded}, handler: runc, overhead: {podFixed: {cpu: 50m, memory: 16Mi}}}
                ---
                {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: unhandled}, handler: no-such-handler}
                """);
        LabPod padded = lab.pod("padded", """
                runtimeClassName: padded
                containers: [{name: main, resources: {requests: {cpu: 10m}, limits: {cpu: 200m, memory: 48Mi}}}]
                """);
        LabPod unhandled = lab.pod("unhandled", "{runtimeClassName: unhandled, containers: [{name: main}]}");

        Cgroups cgroups = new Cgroups(lab.machine());
        String container = Cgroups.of(lab, padded.awaitReady());
        assertThat(List.of(container, Cgroups.parentOf(container)))
                .extracting(cgroups::cpuQuota, cgroups::memoryLimit)
                .containsExactly(tuple("20000", "50331648"), tuple("25000", "67108864"));
        unhandled.awaitEvent("Warning FailedCreatePodSandBox", "no-such-handler");
        assertThat(unhandled.status().getPhase()).isEqualTo("Pending");
    }
}
