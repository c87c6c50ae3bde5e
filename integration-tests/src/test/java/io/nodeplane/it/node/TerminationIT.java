package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.it.node.Patience.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a pod goes through between its deletion, or its deadline, and its last status. */
@NodeTest
class TerminationIT {
    @Test
    void aPodDeletedBeforeItCouldStartFails(Scenario lab) {
        LabPod pod = lab.pod("unborn", """
                volumes: [{name: settings, configMap: {name: absent}}]
                containers: [{name: main, volumeMounts: [{name: settings, mountPath: /settings}]}]
                """);
        pod.awaitWaiting("main", "ContainerCreating");
        assertThat(List.of("Initialized", "PodReadyToStartContainers", "Ready"))
                .extracting(pod::condition)
                .containsExactly("True", "False", "False ContainersNotReady");

        pod.delete();
        pod.awaitGone();

        assertThat(pod.awaitPhase("Failed").container().getState().getTerminated())
                .extracting(ContainerStateTerminated::getExitCode, ContainerStateTerminated::getReason)
                .containsExactly(137, "ContainerStatusUnknown");
    }

    @Test
    void aDrainedPodThatAFinalizerHoldsSucceedsAndGivesBackItsVolumesAndAddress(Scenario lab) {
        lab.apply("""
                apiVersion: v1
                kind: Pod
                metadata: {name: held, finalizers: [lab.test/hold]}
                spec:
                  terminationGracePeriodSeconds: 60
                  volumes: [{name: work, emptyDir: {}}]
                  containers:
                  - name: main
                    args: ['trap "exit 0" TERM; echo up >/work/up; idle & wait']
                    volumeMounts: [{name: work, mountPath: /work}]
                """);
        LabPod pod = lab.podNamed("held").awaitReady();
        pod.awaitFile("/work/up");
        String address = pod.status().getPodIP();
        Path volume =
                lab.machine().file("/var/lib/kubelet/pods/" + pod.uid() + "/volumes/kubernetes.io~empty-dir/work");
        assertThat(volume).isDirectory();

        assertThat(lab.api()
                        .pods()
                        .inNamespace(lab.namespace())
                        .withName("held")
                        .evict())
                .isTrue();

        pod.awaitPhase("Succeeded");
        assertThat(List.of("DisruptionTarget", "Ready", "PodReadyToStartContainers"))
                .extracting(pod::condition)
                .containsExactly("True EvictionByEvictionAPI", "False PodCompleted", "False");
        assertThat(lab.node().containerd().podAddresses()).doesNotContain(address);
        eventually(() -> assertThat(volume).doesNotExist());

        lab.kubectl().run("patch", "pod", "held", "--type=merge", "--patch=metadata: {finalizers: null}");
        pod.awaitGone();
    }

    @Test
    void aTerminatingPodIsProbedOnlyForReadinessAndRestartsNothing(Scenario lab) {
        LabPod pod = lab.pod("draining", """
                terminationGracePeriodSeconds: 300
                containers:
                - name: main
                  args:
                  - trap 'sleep 3; rm /www/up; await /tmp/done; exit 0' TERM; touch /www/up; httpd -p 8080 -h /www; idle & wait
                  lifecycle: {preStop: {exec: {command: ['false']}}}
                  startupProbe: {httpGet: {port: 8080, path: /up}, periodSeconds: 1, failureThreshold: 300}
                  readinessProbe: {httpGet: {port: 8080, path: /up}, %1$s}
                  livenessProbe: {httpGet: {port: 8080, path: /up}, terminationGracePeriodSeconds: 1, %1$s}
                - {name: quick}
                """.formatted("periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 1"))
                .awaitReady();

        pod.delete();

        pod.awaitEvent("Warning FailedPreStopHook");
        pod.awaitEvent("Warning Unhealthy", "Readiness probe failed", "statuscode: 404");
        eventually(() -> assertThat(pod.container().getReady()).isFalse());
        throughout(
                Duration.ofSeconds(3), () -> assertThat(pod.events()).noneMatch(event -> event.contains("Liveness")));

        // The container can exit before the command has answered.
        var _ = lab.kubectl().attempt("exec", "draining", "--container=main", "--", "touch", "/tmp/done");
        pod.awaitGone();
        assertThat(pod.awaitPhase("Succeeded").status().getContainerStatuses())
                .extracting(ContainerStatus::getRestartCount)
                .containsExactly(0, 0);
    }

    @Test
    void aHookThatOutlastsTheGracePeriodIsCutShortAndTheSignalStillComes(Scenario lab) {
        Path folder = Scratch.folder("journal");
        LabPod pod = lab.pod("lingering", """
                terminationGracePeriodSeconds: 2
                volumes: [{name: journal, hostPath: {path: %s}}]
                containers:
                - name: main
                  args: ['trap "echo term >>/j/log; exit" TERM; echo up >/j/log; idle & wait']
                  volumeMounts: [{name: journal, mountPath: /j}]
                  lifecycle: {preStop: {exec: {command: [sh, -c, echo hook >>/j/log; sleep 600]}}}
                """.formatted(folder)).awaitReady();
        pod.awaitFile("/j/log");

        pod.delete();
        pod.awaitGone();

        assertThat(folder.resolve("log")).hasContent("up\nhook\nterm");
    }

    @Test
    void aDeadlineCanBeSetOnARunningPodAndEndsOneThatNeverStarted(Scenario lab) {
        LabPod stuck = lab.pod("stuck", """
                activeDeadlineSeconds: 3
                containers: [{name: main, image: 'lab.test/absent:1', imagePullPolicy: Never}]
                """);
        LabPod running = lab.pod("running", "containers: [{name: main, args: [sleep 600]}]")
                .awaitReady();

        lab.kubectl().run("patch", "pod", "running", "--patch=spec: {activeDeadlineSeconds: 1}");

        assertThat(running.awaitPhase("Failed").status().getReason()).isEqualTo("DeadlineExceeded");
        assertThat(running.status().getObservedGeneration()).isEqualTo(2);
        assertThat(stuck.awaitPhase("Failed").status().getReason()).isEqualTo("DeadlineExceeded");
    }
}
