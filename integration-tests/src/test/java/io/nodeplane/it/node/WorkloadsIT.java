package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.lab.node.Image;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The stock controllers' workloads. */
@NodeTest
class WorkloadsIT {
    @Test
    void aDeploymentRollsOutServesRollsAgainAndScalesDown(Scenario lab) {
        rollADeployment(lab);
    }

    /** {@link CgroupV2IT} runs it too. */
    static void rollADeployment(Scenario lab) {
        String service = lab.expose("web");
        lab.apply("""
                apiVersion: apps/v1
                kind: Deployment
                metadata: {name: web}
                spec:
                  replicas: 2
                  selector: {matchLabels: {app: web}}
                  template:
                    metadata: {labels: {app: web}}
                    spec:
                      containers:
                      - name: main
                        command: [serve, $(VERSION)]
                        env: [{name: VERSION, value: v1}]
                        readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}
                """);
        LabPod client = lab.pod("client", "containers: [{name: main}]").awaitReady();
        expectAnswers(lab, client, service, "v1", 2);

        lab.kubectl().run("set", "env", "deployment/web", "VERSION=v2");
        expectAnswers(lab, client, service, "v2", 2);

        lab.kubectl().run("scale", "deployment/web", "--replicas=1");
        expectAnswers(lab, client, service, "v2", 1);
    }

    @Test
    void aJobRunsToCompletion(Scenario lab) {
        lab.apply("""
                apiVersion: batch/v1
                kind: Job
                metadata: {name: count}
                spec:
                  completions: 2
                  parallelism: 2
                  completionMode: Indexed
                  template:
                    metadata: {labels: {app: count}}
                    spec:
                      restartPolicy: Never
                      containers: [{name: main, args: [echo part $JOB_COMPLETION_INDEX]}]
                """);

        lab.kubectl().run("wait", "--for=condition=Complete", "job/count", timeout());

        eventually(() -> assertThat(lab.podsOf("count"))
                .extracting(pod -> pod.status().getPhase())
                .containsExactly("Succeeded", "Succeeded"));
        List<LabPod> pods = lab.podsOf("count");
        assertThat(pods).extracting(LabPod::logs).containsExactlyInAnyOrder("part 0\n", "part 1\n");
        assertThat(pods).allSatisfy(pod -> {
            assertThat(pod.statusColumn()).isEqualTo("Completed");
            assertThat(pod.condition("Ready")).isEqualTo("False PodCompleted");
        });
    }

    @Test
    void aDaemonSetsPodRunsWithAFullStatusAndItsEvents(Scenario lab) {
        lab.apply("""
                apiVersion: apps/v1
                kind: DaemonSet
                metadata: {name: everywhere}
                spec:
                  selector: {matchLabels: {app: everywhere}}
                  template:
                    metadata: {labels: {app: everywhere}}
                    spec: {containers: [{name: main}]}
                """);

        lab.kubectl().run("rollout", "status", "daemonset/everywhere", timeout());

        eventually(() -> assertThat(lab.podsOf("everywhere")).hasSize(1));
        LabPod pod = lab.podsOf("everywhere").getFirst().awaitReady();
        PodStatus status = pod.status();
        assertThat(status.getPhase()).isEqualTo("Running");
        assertThat(status.getQosClass()).isEqualTo("BestEffort");
        assertThat(status.getStartTime()).isNotNull();
        assertThat(status.getObservedGeneration()).isEqualTo(1);
        assertThat(status.getHostIP()).isEqualTo(lab.machine().address());
        assertThat(status.getPodIP()).isIn(lab.node().containerd().podAddresses());
        assertThat(List.of("PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready"))
                .extracting(pod::condition)
                .containsOnly("True");
        ContainerStatus container = pod.container();
        assertThat(container.getImage()).isEqualTo(Image.BUSYBOX);
        assertThat(container.getImageID()).contains("sha256:");
        assertThat(container.getContainerID()).matches("containerd://[0-9a-f]{64}");
        assertThat(container.getStarted()).isTrue();
        assertThat(container.getRestartCount()).isZero();
        assertThat(container.getState().getRunning().getStartedAt()).isNotNull();
        pod.awaitEvent("Normal Pulled", Image.BUSYBOX, "already present on machine");
        pod.awaitEvent("Normal Created");
        pod.awaitEvent("Normal Started");
    }

    /** Waits until the Deployment has just so many pods, and the client's requests reach them all and no others. */
    private static void expectAnswers(Scenario lab, LabPod client, String service, String version, int replicas) {
        lab.kubectl().run("rollout", "status", "deployment/web", timeout());

        String requests =
                "for i in $(seq 20); do timeout 2 wget -qO- " + service + " || { echo failed; break; }; done | sort -u";
        eventually(() -> {
            List<String> expected = lab.podsOf("web").stream()
                    .map(pod -> version + " " + pod.name())
                    .toList();
            assertThat(expected).hasSize(replicas);
            assertThat(client.sh(requests).lines()).containsExactlyInAnyOrderElementsOf(expected);
        });
    }

    private static String timeout() {
        return "--timeout=" + Patience.LIMIT.toSeconds() + "s";
    }
}
