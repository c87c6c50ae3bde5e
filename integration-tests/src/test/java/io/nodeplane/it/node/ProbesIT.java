package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.it.node.Patience.throughout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.nodeplane.lab.Shell;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** Readiness, liveness and startup probes. */
@NodeTest
class ProbesIT {
    /** One failure counts, so a busy machine must not cause one. */
    private static final String BRISK = "periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 1";

    @Test
    void everyKindOfProbeDecidesReadiness(Scenario lab) {
        String etcd = Shell.run("sh", "-c", "command -v etcd").strip();
        // Each container serves from when /shared/up appears until it goes. etcd has a gRPC health service.
        LabPod pod = lab.pod("probed", """
                volumes:
                - {name: shared, emptyDir: {}}
                - {name: etcd, hostPath: {path: %2$s, type: File}}
                containers:
                - name: main
                  volumeMounts: [{name: shared, mountPath: /shared}]
                  readinessProbe: {exec: {command: [cat, /shared/up]}, %1$s}
                - name: http
                  args: [httpd -p 8080 -h /shared; exec idle]
                  ports: [{name: web, containerPort: 8080}]
                  volumeMounts: [{name: shared, mountPath: /shared}]
                  readinessProbe: {httpGet: {port: web, path: /up, httpHeaders: [{name: Host, value: lab.test}]}, %1$s}
                - name: tcp
                  args: [await /shared/up; httpd -f -p 8081 & await /shared/down; kill $!; exec idle]
                  volumeMounts: [{name: shared, mountPath: /shared}]
                  readinessProbe: {tcpSocket: {port: 8081}, %1$s}
                - name: grpc
                  args:
                  - await /shared/up;
                    /etcd --data-dir=/tmp/etcd --listen-client-urls=http://0.0.0.0:2379
                    --advertise-client-urls=http://127.0.0.1:2379 &
                    await /shared/down; kill -9 $!; exec idle
                  volumeMounts: [{name: shared, mountPath: /shared}, {name: etcd, mountPath: /etcd}]
                  readinessProbe: {grpc: {port: 2379}, %1$s}
                """.formatted(BRISK, etcd)).awaitPhase("Running");

        pod.awaitEvent("Warning Unhealthy", "Readiness probe failed", "statuscode: 404");
        pod.awaitEvent("Warning Unhealthy", "Readiness probe failed", "/shared/up");
        assertThat(pod.status().getContainerStatuses())
                .extracting(ContainerStatus::getReady)
                .containsOnly(false);
        assertThat(pod.condition("Ready")).isEqualTo("False ContainersNotReady");

        pod.sh("touch /shared/up");
        pod.awaitReady();

        pod.sh("mv /shared/up /shared/down");
        eventually(() -> assertThat(pod.status().getContainerStatuses())
                .extracting(ContainerStatus::getReady, ContainerStatus::getRestartCount)
                .containsOnly(tuple(false, 0)));
    }

    @Test
    void aStartupProbeHoldsBackTheLivenessProbeWhichThenRestartsTheContainer(Scenario lab) {
        LabPod pod = lab.pod("fragile", """
                containers:
                - name: main
                  args: [httpd -p 8080 -h /www; exec idle]
                  startupProbe: {httpGet: {port: 8080, path: /started}, periodSeconds: 1, failureThreshold: 300}
                  livenessProbe: {httpGet: {port: 8080, path: /alive}, %s}
                """.formatted(BRISK)).awaitPhase("Running");

        pod.awaitEvent("Warning Unhealthy", "Startup probe failed");
        throughout(
                Duration.ofSeconds(2),
                () -> assertThat(pod.container())
                        .extracting(
                                ContainerStatus::getStarted,
                                ContainerStatus::getReady,
                                ContainerStatus::getRestartCount)
                        .containsExactly(false, false, 0));

        pod.sh("touch /www/alive /www/started");
        assertThat(pod.awaitReady().container().getStarted()).isTrue();

        pod.sh("rm /www/alive");
        eventually(() -> assertThat(pod.container().getRestartCount()).isEqualTo(1));
        assertThat(pod.container().getLastState().getTerminated()).isNotNull();
        pod.awaitEvent("Warning Unhealthy", "Liveness probe failed", "statuscode: 404");
        pod.awaitEvent("Normal Killing", "Container main failed liveness probe, will be restarted");
    }

    @Test
    void aReadinessGateHoldsThePodBack(Scenario lab) {
        LabPod pod = lab.pod("gated", "{readinessGates: [{conditionType: lab.test/open}], containers: [{name: main}]}");
        eventually(() -> assertThat(pod.condition("ContainersReady")).isEqualTo("True"));
        assertThat(pod.condition("Ready")).isEqualTo("False ReadinessGatesNotReady");

        lab.kubectl()
                .run(
                        "patch",
                        "pod",
                        "gated",
                        "--subresource=status",
                        "--patch=status: {conditions: [{type: lab.test/open, status: 'True'}]}");

        assertThat(pod.awaitReady().condition("lab.test/open")).isEqualTo("True");
    }
}
