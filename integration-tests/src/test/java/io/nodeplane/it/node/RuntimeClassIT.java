package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.it.node.Patience.throughout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.VolumeMountStatus;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.LabNode;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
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
