package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.it.node.Patience.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Servers that Go's client takes, and a strict one would not. */
@NodeTest
class LenientProbesIT {
    private static final String BRISK = "periodSeconds: 1, timeoutSeconds: 30";

    @Test
    void handWrittenServersAndOddPathsPass(Scenario lab) {
        lab.pod("odd", """
                containers:
                - name: main
                  args:
                  - while true; do printf 'HTTP/1.1 200 OK\\n\\nup\\n' | nc -l -p 8081; done
                  readinessProbe: {httpGet: {port: 8081}, %1$s}
                - name: fragment
                  command: [serve]
                  readinessProbe: {httpGet: {port: 8080, path: '/#/login'}, %1$s}
                """.formatted(BRISK)).awaitReady();
    }

    @ParameterizedTest
    @CsvSource({"rsa:2048, -tls1_2, 4431", "ed25519, -tls1_3, 4432"})
    void aCertificateWithoutAnIssuerPasses(String key, String version, int port, Scenario lab) {
        Path folder = Scratch.folder("tls");
        Shell.script(folder, "openssl req -x509 -subj / -nodes -newkey " + key + " -keyout key -out certificate");
        String host = lab.machine().gateway();
        try (var _ = new Daemon(List.of(
                "openssl",
                "s_server",
                "-www",
                version,
                "-accept",
                host + ":" + port,
                "-key",
                folder + "/key",
                "-cert",
                folder + "/certificate"))) {
            lab.pod(
                            "secure",
                            "containers: [{name: main, readinessProbe: {httpGet: {scheme: HTTPS, host: %s, port: %d}, %s}}]"
                                    .formatted(host, port, BRISK))
                    .awaitReady();
        }
    }

    @Test
    void anHttpsHookAtAPlainServerIsSentAgainWithoutTlsOrItsCredential(Scenario lab) {
        // It answers at once, as BusyBox's httpd would wait for the end of a line in the handshake.
        LabPod server = lab.pod("plain", """
                containers:
                - name: main
                  args:
                  - nc -ll -p 8080 -e sh -c 'printf "HTTP/1.1 200 OK\\r\\nContent-Length:0\\r\\n\\r\\n"; cat >>/tmp/requests'
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
                """).awaitReady();
        LabPod caller = lab.pod("caller", """
                containers:
                - name: main
                  lifecycle:
                    postStart:
                      httpGet: {scheme: HTTPS, host: %s, port: 8080, path: /hello, httpHeaders: [{name: Authorization, value: secret}]}
                """.formatted(server.status().getPodIP()));

        caller.awaitReady();
        eventually(() -> assertThat(server.sh("strings /tmp/requests"))
                .contains("GET /hello")
                .doesNotContain("secret"));
        if (lab.runsNodeplane()) {
            caller.awaitEvent("Warning LifecycleHTTPFallback");
        }
    }

    @Test
    void aProbeOfAnUnknownPortIsReportedAndRestartsNothing(Scenario lab) {
        LabPod pod = lab.pod("lost", """
                containers:
                - {name: main, livenessProbe: {httpGet: {port: absent}, periodSeconds: 1, failureThreshold: 1}}
                - {name: tcp, livenessProbe: {tcpSocket: {port: absent}, periodSeconds: 1, failureThreshold: 1}}
                """).awaitReady();

        pod.awaitEvent("Warning Unhealthy", "Liveness probe errored", "absent");
        throughout(Duration.ofSeconds(3), () -> assertThat(pod.events()).noneMatch(event -> event.contains("Killing")));
    }
}
