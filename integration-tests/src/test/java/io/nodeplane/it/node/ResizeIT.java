package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.fabric8.kubernetes.api.model.Quantity;
import io.nodeplane.lab.node.LabNode;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Resizes that need a restart, must wait, or cannot be done. */
@NodeTest
class ResizeIT {
    @Test
    void onlyAResourceWhosePolicySaysSoRestartsTheContainer(Scenario lab) {
        LabPod pod = lab.pod("elastic", """
                volumes:
                - name: self
                  downwardAPI: {items: [{path: cpu, resourceFieldRef: {containerName: main, resource: limits.cpu, divisor: 1m}}]}
                containers:
                - name: main
                  resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 200m, memory: 64Mi}}
                  resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]
                  env: [{name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}]
                  volumeMounts: [{name: self, mountPath: /self}]
                """).awaitReady();

        resize(lab, pod, "limits: {cpu: 300m}");
        pod.awaitEvent("Normal ResizeCompleted", "300m");
        eventually(() -> assertThat(pod.sh("cat /self/cpu")).isEqualTo("300"));
        assertThat(pod.container().getRestartCount()).isZero();

        resize(lab, pod, "limits: {memory: 48Mi}");
        eventually(() -> assertThat(pod.container().getRestartCount()).isOne());
        assertThat(pod.awaitReady().sh("echo $MEMORY")).isEqualTo("48");
        pod.awaitEvent("Normal ResizeCompleted", "48Mi");
        Cgroups cgroups = new Cgroups(lab.machine());
        String container = Cgroups.of(lab, pod);
        // The kubelet leaves the pod's own memory limit where it was.
        List<String> resized =
                lab.runsNodeplane() ? List.of(container, Cgroups.parentOf(container)) : List.of(container);
        eventually(() -> assertThat(resized)
                .extracting(cgroups::cpuQuota, cgroups::memoryLimit)
                .containsOnly(tuple("30000", "50331648")));
    }

    @Test
    void aResizeThatDoesNotFitWaitsUntilANeighbourHasGone(Scenario lab) {
        LabNode node = lab.joinNode("{}");
        Quantity all = lab.api()
                .nodes()
                .withName(node.name())
                .get()
                .getStatus()
                .getAllocatable()
                .get("cpu");
        String spec = "containers: [{name: main, resources: {requests: {cpu: 100m}}}]";
        LabPod neighbour = lab.pod("neighbour", spec);
        LabPod pod = lab.pod("growing", spec).awaitReady();
        neighbour.awaitReady();

        resize(lab, pod, "requests: {cpu: " + all + "}");

        eventually(() -> assertThat(pod.condition("PodResizePending")).isEqualTo("True Deferred"));
        assertThat(pod.container().getResources().getRequests()).containsEntry("cpu", new Quantity("100m"));

        if (lab.runsNodeplane()) {
            pod.awaitEvent("Warning ResizeDeferred");
        }
        neighbour.delete();

        eventually(() -> {
            assertThat(pod.condition("PodResizePending")).isEmpty();
            assertThat(pod.container().getResources().getRequests()).containsEntry("cpu", all);
        });
        assertThat(pod.container().getRestartCount()).isZero();
    }

    @Test
    void aMemoryLimitIsNotLoweredBelowWhatIsInUse(Scenario lab) {
        LabPod pod = lab.pod("full", """
                containers:
                - name: main
                  args: [head -c 40000000 /dev/zero >/dev/shm/ballast; echo full >/tmp/full; exec idle]
                  resources: {requests: {memory: 16Mi}, limits: {memory: 96Mi}}
                """).awaitReady();
        pod.awaitFile("/tmp/full");

        resize(lab, pod, "limits: {memory: 24Mi}");

        eventually(() -> assertThat(pod.condition("PodResizeInProgress")).isEqualTo("True Error"));
        assertThat(new Cgroups(lab.machine()).memoryLimit(Cgroups.of(lab, pod))).isEqualTo("100663296");

        resize(lab, pod, "limits: {memory: 80Mi}");

        eventually(() -> {
            assertThat(pod.condition("PodResizeInProgress")).isEmpty();
            assertThat(pod.container().getResources().getLimits()).containsEntry("memory", new Quantity("80Mi"));
        });
        assertThat(pod.container().getRestartCount()).isZero();
    }

    private static void resize(Scenario lab, LabPod pod, String resources) {
        String patch = "spec: {containers: [{name: main, resources: {%s}}]}".formatted(resources);
        lab.kubectl().run("patch", "pod", pod.name(), "--subresource=resize", "--patch=" + patch);
    }
}
