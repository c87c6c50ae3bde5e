package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.lab.node.Registry;
import org.junit.jupiter.api.Test;

/** What goes wrong with pods, and how it reads in their status and Events. */
@NodeTest
class FailuresIT {
    @Test
    void aCrashLoopBacksOffAndKeepsThePreviousLog(Scenario lab) {
        LabPod pod = lab.pod("crasher", """
                volumes: [{name: state, emptyDir: {}}]
                containers:
                - name: main
                  args: ['echo >>/state/runs; echo run $(wc -l </state/runs); echo -n broken >/dev/termination-log; exit 3']
                  volumeMounts: [{name: state, mountPath: /state}]
                """);

        Pod crashed = pod.awaitWaiting("main", "CrashLoopBackOff");
        ContainerStatus waiting = LabPod.containerOf(crashed, "main").orElseThrow();

        assertThat(waiting.getState().getWaiting().getMessage())
                .matches("back-off [12]0s restarting failed container=main pod=crasher_.*");
        assertThat(waiting.getRestartCount()).isPositive();
        assertThat(waiting.getReady()).isFalse();
        assertThat(waiting.getLastState().getTerminated())
                .extracting(
                        ContainerStateTerminated::getExitCode,
                        ContainerStateTerminated::getReason,
                        ContainerStateTerminated::getMessage)
                .containsExactly(3, "Error", "broken");
        assertThat(crashed.getStatus().getPhase()).isEqualTo("Running");
        assertThat(LabPod.conditionOf(crashed, "Ready")).isEqualTo("False ContainersNotReady");
        pod.awaitEvent("Warning BackOff", "Back-off restarting failed container main");
        eventually(() -> assertThat(
                        lab.kubectl().attempt("logs", "crasher", "--previous").output())
                .isEqualTo("run " + (pod.container().getRestartCount() + 1) + "\n"));
    }

    @Test
    void anImageThatCannotBeHadIsNamed(Scenario lab) {
        String absent = "127.0.0.1:5001/absent:1";
        LabPod pod = lab.pod("imageless", """
                containers:
                - {name: main, image: '%1$s'}
                - {name: never, image: '%1$s', imagePullPolicy: Never}
                - {name: invalid, image: 'Not//An:Image:'}
                """.formatted(absent));

        pod.awaitWaiting("main", "ErrImagePull");
        pod.awaitWaiting("never", "ErrImageNeverPull");
        pod.awaitWaiting("invalid", "InvalidImageName");
        pod.awaitWaiting("main", "ImagePullBackOff", absent);

        assertThat(pod.status().getPhase()).isEqualTo("Pending");
        pod.awaitEvent("Normal Pulling", absent);
        pod.awaitEvent("Warning Failed", "Failed to pull image", absent);
        pod.awaitEvent("Normal BackOff", "Back-off pulling image", absent);
        assertThat(lab.kubectl()
                        .attempt("logs", "imageless", "--container=main")
                        .output())
                .contains("container \"main\" in pod \"imageless\" is waiting to start");
    }

    @Test
    void aPodWaitsForAMissingConfigMapAndStartsWhenItComes(Scenario lab) {
        LabPod byEnv = lab.pod("by-env", "containers: [{name: main, envFrom: [{configMapRef: {name: late}}]}]");
        LabPod byVolume = lab.pod("by-volume", """
                volumes: [{name: settings, configMap: {name: late}}]
                containers: [{name: main, volumeMounts: [{name: settings, mountPath: /settings}]}]
                """);
        String missing = "configmap \"late\" not found";

        // The first failure can be another: the node may read a pod's objects only a moment after the pod is bound.
        Pod stuck = byEnv.awaitWaiting("main", "CreateContainerConfigError", missing);
        assertThat(LabPod.containerOf(stuck, "main")
                        .orElseThrow()
                        .getState()
                        .getWaiting()
                        .getMessage())
                .isEqualTo(missing);
        byEnv.awaitEvent("Warning Failed", missing);
        byVolume.awaitWaiting("main", "ContainerCreating");
        byVolume.awaitEvent("Warning FailedMount", "\"settings\"", missing);
        assertThat(byVolume.statusColumn()).isEqualTo("ContainerCreating");

        lab.kubectl().run("create", "configmap", "late", "--from-literal=KEY=value");

        assertThat(byEnv.awaitReady().sh("echo $KEY")).isEqualTo("value");
        assertThat(byVolume.awaitReady().sh("cat /settings/KEY")).isEqualTo("value");
    }

    @Test
    void aContainerOverItsMemoryLimitIsOomKilled(Scenario lab) {
        // The runtime hears of the kill and of the exit separately, so the shell keeps them apart.
        LabPod pod = lab.pod("glutton", """
                restartPolicy: Never
                containers:
                - name: main
                  args: ['sleep 1; dd if=/dev/zero of=/dev/null bs=100M count=1; code=$?; sleep 1; exit $code']
                  resources: {limits: {memory: 32Mi}}
                """).awaitPhase("Failed");

        assertThat(pod.container().getState().getTerminated().getExitCode()).isEqualTo(137);
        assertThat(pod.statusColumn()).isEqualTo("OOMKilled");
    }

    @Test
    void aContainerThatCannotRunOrEndsBadlySaysWhy(Scenario lab) {
        LabPod pod = lab.pod("doomed", """
                restartPolicy: Never
                containers:
                - {name: main, command: [/no/such/program]}
                - {name: wordy, args: ['echo last words; exit 2'], terminationMessagePolicy: FallbackToLogsOnError}
                """).awaitPhase("Failed");

        ContainerStateTerminated neverRan = pod.container().getState().getTerminated();
        assertThat(neverRan.getReason()).isEqualTo("StartError");
        assertThat(neverRan.getExitCode()).isEqualTo(128);
        assertThat(neverRan.getMessage()).contains("/no/such/program");
        assertThat(pod.container("wordy").getState().getTerminated().getMessage())
                .isEqualTo("last words\n");
        assertThat(pod.condition("Ready")).isEqualTo("False PodFailed");
        pod.awaitEvent("Warning Failed", "/no/such/program");
    }

    @Test
    void aPrivateImageIsPulledOnlyWithItsSecret(Scenario lab) {
        String image = Registry.ADDRESS + "/team/private:1";
        String spec = "{imagePullSecrets: [%s], containers: [{name: main, image: '%s', imagePullPolicy: Always}]}";
        try (Registry registry = new Registry(lab.machine())) {
            registry.push(lab.rack().busybox().variant(image));
            lab.kubectl()
                    .run(
                            "create",
                            "secret",
                            "docker-registry",
                            "key",
                            "--docker-server=" + Registry.ADDRESS,
                            "--docker-username=" + Registry.USER,
                            "--docker-password=" + Registry.PASSWORD);

            LabPod stranger = lab.pod("stranger", spec.formatted("", image));
            LabPod member = lab.pod("member", spec.formatted("{name: key}", image));

            stranger.awaitWaiting("main", "ErrImagePull");
            assertThat(member.awaitReady().sh("echo $IMAGE")).isEqualTo(image);
            member.awaitEvent("Normal Pulled", "Successfully pulled image", image);
        }
    }
}
