package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A probe's delay, timeout, thresholds and grace period, and what follows from its failure. */
@NodeTest
class ProbeSettingsIT {
    /** Exits with 0 on SIGTERM. Its liveness probe fails only once it is ready for that, and only in the first run. */
    private static final String UNHEALTHY_ONCE = """
            terminationGracePeriodSeconds: 60
            volumes: [{name: state, emptyDir: {}}]
            containers:
            - name: main
              args: ['trap "exit 0" TERM; test -e /state/hook || touch /tmp/sick; idle & wait']
              volumeMounts: [{name: state, mountPath: /state}]
              lifecycle: {preStop: {exec: {command: [touch, /state/hook]}}}
              livenessProbe: {exec: {command: [test, '!', -e, /tmp/sick]}, periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 1}
            """;

    @Test
    void anUnhealthyContainerRunsItsHookAndIsRestartedEvenAfterACleanExit(Scenario lab) {
        LabPod pod = lab.pod("retried", "restartPolicy: OnFailure\n" + UNHEALTHY_ONCE);

        eventually(() -> assertThat(pod.container().getRestartCount()).isOne());

        assertThat(pod.awaitReady().sh("ls /state")).isEqualTo("hook");
        assertThat(pod.container().getLastState().getTerminated().getExitCode()).isZero();
    }

    @Test
    void anUnhealthyContainerThatMayNotRestartIsOnlyStopped(Scenario lab) {
        LabPod pod = lab.pod("stopped", "restartPolicy: Never\n" + UNHEALTHY_ONCE);

        assertThat(pod.awaitPhase("Succeeded").container().getRestartCount()).isZero();
        eventually(() -> assertThat(pod.events())
                .anyMatch(event -> event.startsWith("Normal Killing"))
                .noneMatch(event -> event.contains("will be restarted")));
    }

    @Test
    void aStartupProbeThatTimesOutKillsWithItsOwnGracePeriod(Scenario lab) {
        LabPod pod = lab.pod("hung", """
                terminationGracePeriodSeconds: 3600
                restartPolicy: Never
                containers:
                - name: main
                  args: ['trap "" TERM; sleep 600']
                  startupProbe: {exec: {command: [sleep, '30']}, periodSeconds: 1, failureThreshold: 1, terminationGracePeriodSeconds: 1}
                # Without it, the kubelet would stop the whole pod, and take the pod's grace period for that.
                - name: bystander
                """);

        eventually(() -> assertThat(pod.container().getState().getTerminated())
                .isNotNull()
                .returns(137, ContainerStateTerminated::getExitCode));
        pod.awaitEvent("Warning Unhealthy", "Startup probe failed", "timed out");
        pod.awaitEvent("Normal Killing", "Container main failed startup probe");
    }

    @Test
    void readinessWaitsForItsDelayAndItsRunOfSuccesses(Scenario lab) {
        // The third probe fails, so three in a row take six.
        LabPod pod = lab.pod("cautious", """
                containers:
                - name: main
                  env: [{name: LOG, value: /tmp/probes}]
                  readinessProbe:
                    exec: {command: [sh, -c, 'date +%s >>$(LOG); test `wc -l <$(LOG)` != 3']}
                    initialDelaySeconds: 3
                    periodSeconds: 1
                    timeoutSeconds: 30
                    successThreshold: 3
                """).awaitReady();

        List<Long> probes = pod.sh("cat /tmp/probes").lines().map(Long::valueOf).toList();
        Instant started = Instant.parse(pod.container().getState().getRunning().getStartedAt());
        assertThat(probes).hasSizeGreaterThanOrEqualTo(6);
        assertThat(probes.getFirst()).isGreaterThanOrEqualTo(started.getEpochSecond() + 3);
    }

    @Test
    void anHttpProbeSendsItsHeadersAndFollowsRedirectsOnlyOnItsOwnHost(Scenario lab) {
        Path scripts = Scratch.folder("cgi");
        Scratch.script(
                scripts.resolve("echo"),
                "env >/tmp/draft; mv /tmp/draft /tmp/request; printf 'Status: 200 OK\\r\\n\\r\\n'");
        Scratch.script(
                scripts.resolve("away"),
                "printf 'Status: 302 Found\\r\\nLocation: http://localhost:8080/absent\\r\\n\\r\\n'");
        // httpd redirects /folder to /folder/, which is not found until it has an index.
        LabPod pod = lab.pod("redirected", """
                volumes: [{name: scripts, hostPath: {path: %2$s}}]
                containers:
                - name: main
                  args: [mkdir /www/folder; httpd -p 8080 -h /www; exec idle]
                  volumeMounts: [{name: scripts, mountPath: /www/cgi-bin}]
                  startupProbe:
                    httpGet: {port: 8080, path: 'cgi-bin/echo?deep=1&x=a%%20b', httpHeaders: [{name: Cookie, value: k=v}]}
                    failureThreshold: 300
                    %1$s
                  readinessProbe:
                    httpGet: {port: 8080, path: /folder}
                    %1$s
                - name: away
                  readinessProbe:
                    httpGet: {port: 8080, path: /cgi-bin/away}
                    %1$s
                """.formatted("periodSeconds: 1", scripts));

        pod.awaitEvent("Warning Unhealthy", "Readiness probe failed", "statuscode: 404");
        eventually(() -> assertThat(pod.container("away").getReady()).isTrue());
        assertThat(pod.container().getReady()).isFalse();
        pod.awaitEvent("Warning ProbeWarning", "Readiness probe warning", "terminated redirects");
        assertThat(pod.sh("cat /tmp/request").lines())
                .contains(
                        "QUERY_STRING=deep=1&x=a%20b",
                        "HTTP_COOKIE=k=v", "HTTP_USER_AGENT=kube-probe/1.34", "HTTP_ACCEPT=*/*");

        pod.sh("touch /www/folder/index.html");
        pod.awaitReady();
    }
}
