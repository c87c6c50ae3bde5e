package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.node.Image;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The order in which a pod's containers start and stop. */
@NodeTest
class LifecycleIT {
    /** A folder that the test shares with a pod, which mounts the volume {@code journal}. */
    private final Path folder = Scratch.folder("journal");

    @Test
    void initContainersAndSidecarsStartInOrderAndSidecarsStopLastInReverse(Scenario lab) {
        LabPod pod = lab.pod("ordered", """
                terminationGracePeriodSeconds: 60
                volumes: [{name: journal, hostPath: {path: %1$s}}]
                initContainers:
                - {name: first, args: [await /j/go; echo first >>/j/log], %2$s}
                - name: outer
                  restartPolicy: Always
                  args: ['trap "echo outer stops >>/j/log; exit" TERM; sleep 1; echo outer >>/j/log; touch /tmp/up; idle & wait']
                  startupProbe: {exec: {command: [cat, /tmp/up]}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 100}
                  %2$s
                - {name: second, args: [echo second >>/j/log], %2$s}
                - name: inner
                  restartPolicy: Always
                  args: ['trap "sleep 0.5; echo inner stops >>/j/log; exit" TERM; idle & wait']
                  %2$s
                containers:
                - name: main
                  args: ['trap "sleep 1; echo main stops >>/j/log; exit" TERM; echo main >>/j/log; idle & wait']
                  %2$s
                """.formatted(folder, "volumeMounts: [{name: journal, mountPath: /j}]"));

        pod.awaitWaiting("main", "PodInitializing");
        assertThat(pod.condition("Initialized")).isEqualTo("False ContainersNotInitialized");
        assertThat(pod.statusColumn()).isEqualTo("Init:0/4");

        Scratch.write(folder.resolve("go"), "");
        pod.awaitReady();
        eventually(() -> assertThat(journal()).containsExactly("first", "outer", "second", "main"));
        assertThat(pod.container("first").getState().getTerminated().getReason())
                .isEqualTo("Completed");
        assertThat(pod.status().getInitContainerStatuses())
                .extracting(ContainerStatus::getName, ContainerStatus::getReady)
                .containsExactly(
                        tuple("first", true), tuple("outer", true), tuple("second", true), tuple("inner", true));

        pod.delete();
        pod.awaitGone();
        assertThat(journal()).endsWith("main stops", "inner stops", "outer stops");
    }

    @Test
    void aFailedInitContainerFailsAPodThatNeverRestarts(Scenario lab) {
        LabPod pod = lab.pod("stillborn", """
                restartPolicy: Never
                initContainers: [{name: init, args: [exit 4]}]
                containers: [{name: main}]
                """).awaitPhase("Failed");

        assertThat(pod.container("init").getState().getTerminated().getExitCode())
                .isEqualTo(4);
        assertThat(pod.container().getContainerID()).isNull();
        assertThat(pod.statusColumn()).isEqualTo("Init:Error");
    }

    @Test
    void onFailureRetriesUntilSuccessAndASidecarDoesNotHoldThePodOpen(Scenario lab) {
        LabPod pod = lab.pod("second-try", """
                restartPolicy: OnFailure
                volumes: [{name: state, emptyDir: {}}]
                initContainers: [{name: sidecar, restartPolicy: Always, args: ['trap "exit 9" TERM; idle & wait']}]
                containers:
                - name: main
                  args: ['test -e /state/tried || { touch /state/tried; exit 1; }']
                  volumeMounts: [{name: state, mountPath: /state}]
                """).awaitPhase("Succeeded");

        assertThat(pod.container().getRestartCount()).isEqualTo(1);
        assertThat(pod.container("sidecar").getState().getTerminated()).isNotNull();
    }

    @Test
    void hooksRunAfterTheStartAndBeforeTheStopAndOneThatHangsStallsOnlyItsPod(Scenario lab) {
        LabPod pod = lab.pod("hooked", """
                terminationGracePeriodSeconds: 60
                volumes: [{name: journal, hostPath: {path: %s}}]
                containers:
                - name: main
                  args: ['trap "echo term >>/j/log; exit" TERM; idle & wait']
                  volumeMounts: [{name: journal, mountPath: /j}]
                  lifecycle:
                    postStart: {exec: {command: [sh, -c, echo postStart >>/j/log; await /j/go]}}
                    preStop: {exec: {command: [sh, -c, sleep 1; echo preStop >>/j/log]}}
                - name: web
                  args: [httpd -f -vv -p 8080 -h /www 2>/j/requests & exec idle]
                  volumeMounts: [{name: journal, mountPath: /j}]
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
                  lifecycle: {preStop: {httpGet: {port: 8080, path: /goodbye}}}
                """.formatted(folder));
        eventually(() -> assertThat(journal()).containsExactly("postStart"));

        lab.pod("bystander", "containers: [{name: main}]").awaitReady();
        assertThat(folder.resolve("requests"))
                .as("the trace of the container after the hook")
                .doesNotExist();

        Scratch.write(folder.resolve("go"), "");
        pod.awaitReady().delete();
        pod.awaitGone();
        assertThat(journal()).containsExactly("postStart", "preStop", "term");
        assertThat(folder.resolve("requests")).content().contains("/goodbye");
    }

    @Test
    void aFailedPostStartHookKillsItsContainer(Scenario lab) {
        LabPod pod = lab.pod("unhooked", """
                restartPolicy: Never
                containers: [{name: main, args: [sleep 600], lifecycle: {postStart: {exec: {command: ['false']}}}}]
                """);

        pod.awaitEvent("Warning FailedPostStartHook");
        eventually(() -> assertThat(pod.container().getState().getTerminated()).isNotNull());
    }

    @Test
    void aPodPastItsDeadlineFails(Scenario lab) {
        LabPod pod = lab.pod("late", "{activeDeadlineSeconds: 4, containers: [{name: main}]}");

        assertThat(pod.awaitPhase("Failed").status().getReason()).isEqualTo("DeadlineExceeded");
        pod.awaitEvent("Normal DeadlineExceeded");
    }

    @Test
    void deletionGivesTheGracePeriodAndThenKills(Scenario lab) {
        LabPod pod = lab.pod("stubborn", """
                terminationGracePeriodSeconds: 5
                containers:
                - {name: main, args: ['trap "" TERM; sleep 600']}
                - {name: polite, lifecycle: {preStop: {sleep: {seconds: 1}}}}
                """).awaitReady();
        String address = pod.status().getPodIP();
        Instant deleted = Instant.now();

        pod.delete();
        pod.awaitGone();

        assertThat(Duration.between(deleted, Instant.now())).isGreaterThan(Duration.ofSeconds(4));
        assertThat(pod.awaitPhase("Failed")
                        .container()
                        .getState()
                        .getTerminated()
                        .getExitCode())
                .isEqualTo(137);
        assertThat(pod.container("polite").getState().getTerminated().getExitCode())
                .isZero();
        assertThat(lab.node().containerd().podAddresses()).doesNotContain(address);
        pod.awaitEvent("Normal Killing", "Stopping container main");
    }

    @Test
    void aNewImageRestartsTheContainerInPlace(Scenario lab) {
        LabPod pod = lab.pod("changing", "containers: [{name: main}]").awaitReady();
        String address = pod.status().getPodIP();

        lab.kubectl().run("set", "image", "pod/changing", "main=" + Image.PAUSE);

        eventually(() -> assertThat(pod.container().getRestartCount()).isEqualTo(1));
        assertThat(pod.awaitReady().sh("echo $IMAGE")).isEqualTo(Image.PAUSE);
        assertThat(pod.status().getPodIP()).isEqualTo(address);
    }

    private List<String> journal() {
        return Scratch.read(folder.resolve("log")).lines().toList();
    }
}
