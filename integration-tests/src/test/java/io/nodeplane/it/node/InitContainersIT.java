package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.nodeplane.lab.node.Image;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Init containers and sidecars that fail, or are edited. */
@NodeTest
class InitContainersIT {
    @Test
    void aFailingInitContainerIsRetriedAloneUntilANewImageMendsIt(Scenario lab) {
        LabPod pod = lab.pod("mended", """
                initContainers:
                - {name: done, args: ['true']}
                - {name: picky, args: ['test $IMAGE = %s']}
                - {name: later, args: ['true']}
                containers: [{name: main}]
                """.formatted(Image.PAUSE));

        Pod stuck = pod.awaitWaiting("picky", "CrashLoopBackOff");
        assertThat(stuck.getStatus().getPhase()).isEqualTo("Pending");
        assertThat(stuck.getStatus().getConditions())
                .extracting(PodCondition::getType, PodCondition::getMessage)
                .contains(tuple("Initialized", "containers with incomplete status: [picky later]"));
        assertThat(pod.container("later").getState().getWaiting().getReason()).isEqualTo("PodInitializing");

        lab.kubectl().run("set", "image", "pod/mended", "picky=" + Image.PAUSE);

        assertThat(pod.awaitReady().container("done").getRestartCount()).isZero();
        assertThat(pod.container("picky").getState().getTerminated().getExitCode())
                .isZero();
    }

    @Test
    @OursOnly
    void aPendingPodsStatusIsWrittenAtMostOnceASecond(Scenario lab) {
        lab.node();
        String quick = IntStream.range(0, 6)
                .mapToObj(i -> "{name: init-" + i + ", args: ['true']}")
                .collect(joining(", "));
        Instant start = Instant.now();

        LabPod pod = lab.pod("busy", "{initContainers: [" + quick + "], containers: [{name: main}]}")
                .awaitReady();

        assertThat(pod.history().stream().map(Pod::getStatus))
                .filteredOn(status ->
                        status.getStartTime() != null && status.getPhase().equals("Pending"))
                .isNotEmpty()
                .hasSizeLessThanOrEqualTo(
                        1 + (int) Duration.between(start, Instant.now()).toSeconds());
    }

    @Test
    void aNewImageRestartsASidecarButNotAnInitContainerThatHasFinished(Scenario lab) {
        LabPod pod = lab.pod("edited", """
                initContainers: [{name: init, args: ['true']}, {name: sidecar, restartPolicy: Always}]
                containers: [{name: main}]
                """).awaitReady();

        lab.kubectl().run("set", "image", "pod/edited", "init=" + Image.PAUSE, "sidecar=" + Image.PAUSE);

        eventually(() -> assertThat(pod.container("sidecar").getRestartCount()).isOne());
        assertThat(pod.awaitReady().sh("sidecar", "echo $IMAGE")).isEqualTo(Image.PAUSE);
        assertThat(List.of("init", "main"))
                .extracting(name -> pod.container(name).getRestartCount())
                .containsOnly(0);
    }

    @Test
    void aSidecarCountsForReadinessAndRestartsEvenInAPodThatNeverDoes(Scenario lab) {
        LabPod pod = lab.pod("escorted", """
                restartPolicy: Never
                initContainers:
                - name: sidecar
                  restartPolicy: Always
                  args: [httpd -p 8080 -h /www; await /tmp/quit]
                  readinessProbe: {httpGet: {port: 8080, path: /ready}, periodSeconds: 1, timeoutSeconds: 30}
                - {name: init, args: ['true']}
                containers: [{name: main}]
                """).awaitPhase("Running");
        eventually(() -> assertThat(pod.container().getReady()).isTrue());
        assertThat(pod.status().getConditions())
                .extracting(PodCondition::getType, PodCondition::getMessage)
                .contains(tuple("Ready", "containers with unready status: [sidecar]"));

        pod.sh("sidecar", "touch /www/ready");
        pod.awaitReady();

        // The container can exit before the command has answered.
        var _ = lab.kubectl().attempt("exec", "escorted", "--container=sidecar", "--", "touch", "/tmp/quit");
        eventually(() -> assertThat(pod.container("sidecar").getRestartCount()).isOne());
        assertThat(pod.status().getPhase()).isEqualTo("Running");
        assertThat(pod.condition("Initialized")).isEqualTo("True");
        assertThat(pod.condition("Ready")).isEqualTo("False ContainersNotReady");
        assertThat(List.of("init", "main"))
                .extracting(name -> pod.container(name).getRestartCount())
                .containsOnly(0);
    }

    @Test
    void anInitContainerThatFailsForGoodStopsTheSidecarBeforeIt(Scenario lab) {
        LabPod pod = lab.pod("abandoned", """
                restartPolicy: Never
                initContainers: [{name: sidecar, restartPolicy: Always}, {name: init, args: [exit 5]}]
                containers: [{name: main}]
                """).awaitPhase("Failed");

        eventually(() ->
                assertThat(pod.container("sidecar").getState().getTerminated()).isNotNull());
        assertThat(pod.container("init").getState().getTerminated().getExitCode())
                .isEqualTo(5);
        assertThat(pod.container().getState().getWaiting().getReason()).isEqualTo("PodInitializing");
        assertThat(pod.condition("Initialized")).isEqualTo("False ContainersNotInitialized");
    }

    @Test
    void aPodThatIsStuckInItsInitContainerCanBeDebugged(Scenario lab) {
        lab.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: tools}, data: {WORD: open}}");
        LabPod pod = lab.pod("stuck", """
                volumes: [{name: work, emptyDir: {}}, {name: tools, configMap: {name: tools}}]
                initContainers: [{name: init, args: [await /work/open], volumeMounts: [{name: work, mountPath: /work}]}]
                containers: [{name: main}]
                """);
        eventually(
                () -> assertThat(pod.container("init").getState().getRunning()).isNotNull());

        // Nothing has mounted the volume "tools" so far. A helper that cannot start must not hold the pod back.
        lab.kubectl()
                .run(
                        "patch",
                        "pod",
                        "stuck",
                        "--subresource=ephemeralcontainers",
                        "--patch=" + """
                spec:
                  ephemeralContainers:
                  - {name: broken, image: 'lab.test/absent:1', imagePullPolicy: Never}
                  - name: helper
                    image: %s
                    args: ['touch /work/`cat /tools/WORD`']
                    volumeMounts: [{name: work, mountPath: /work}, {name: tools, mountPath: /tools}]
                """.formatted(Image.BUSYBOX));

        pod.awaitReady().awaitWaiting("broken", "ErrImageNeverPull");
    }
}
