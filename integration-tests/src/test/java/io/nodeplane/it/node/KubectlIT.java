package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.it.node.Patience.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.client.dsl.ExecWatch;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.Kubectl;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The kubectl commands that end at the node. */
@NodeTest
class KubectlIT {
    private static final String TIMESTAMP = "\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{9}(Z|[+-]\\d\\d:\\d\\d)";

    @Test
    void logsHonourEveryOption(Scenario lab) {
        // The runtime splits a line as long as the fourth into several records.
        String early = "1\n2\n3\n" + "x".repeat(20_000) + "\n4\n5\n";
        LabPod pod = lab.pod("talker", """
                restartPolicy: Never
                containers:
                - name: main
                  args:
                  - seq 3; head -c 20000 /dev/zero | tr '\\0' x; echo; seq 4 5;
                    await /tmp/more; echo late >&2; await /tmp/end; echo last
                """).awaitReady();

        eventually(() -> assertThat(pod.logs()).isEqualTo(early));
        assertThat(pod.logs("--tail=2")).isEqualTo("4\n5\n");
        assertThat(pod.logs("--tail=0")).isEmpty();
        assertThat(pod.logs("--limit-bytes=3")).isEqualTo("1\n2");
        assertThat(pod.logs("--timestamps").lines()).hasSize(6).allMatch(line -> line.matches(TIMESTAMP + " (\\d|x+)"));
        assertThat(pod.logs("--since=1h")).isEqualTo(early);
        eventually(() -> assertThat(pod.logs("--since=1s")).isEmpty());
        assertThat(lab.kubectl().attempt("logs", "talker", "--previous").output())
                .contains("previous terminated container \"main\" in pod \"talker\" not found");

        Instant pause = Instant.now().truncatedTo(ChronoUnit.SECONDS);
        try (Daemon follower = lab.kubectl().start("logs", "talker", "--follow", "--tail=1")) {
            eventually(() -> assertThat(follower.log()).isEqualTo("5\n"));
            pod.sh("touch /tmp/more");
            eventually(() -> assertThat(follower.log()).isEqualTo("5\nlate\n"));
            pod.sh("(sleep 1; touch /tmp/end) >/dev/null 2>&1 &");
            assertThat(follower.awaitExit()).isZero();
            assertThat(follower.log()).isEqualTo("5\nlate\nlast\n");
        }
        assertThat(pod.logs("--since-time=" + pause)).isEqualTo("late\nlast\n");
    }

    @Test
    void execCarriesInputOutputExitCodesAndFiles(Scenario lab) throws IOException {
        LabPod pod = lab.pod("shell", "containers: [{name: main}]").awaitReady();
        Kubectl kubectl = lab.kubectl();

        assertThat(kubectl.feed("one\ntwo\n", "exec", "-i", "shell", "--", "tac")
                        .orThrow())
                .isEqualTo("two\none\n");
        assertThat(kubectl.run("exec", "shell", "--", "echo", "a b+c&d=%")).isEqualTo("a b+c&d=%\n");
        Shell.Result failed = kubectl.attempt("exec", "shell", "--", "sh", "-c", "echo trouble >&2; exit 7");
        assertThat(failed.status()).isEqualTo(7);
        assertThat(failed.output()).startsWith("trouble\n");

        // kubectl asks for a terminal only when it has one itself, which "script" gives it.
        String withTerminal =
                String.join(" ", kubectl.command("exec", "-it", "shell", "--", "sh", "-c", "'tty; sleep 1'"));
        try (Daemon session =
                new Daemon(List.of("script", "--quiet", "--return", "--command", withTerminal, "/dev/null"))) {
            assertThat(session.awaitExit()).isZero();
            assertThat(session.log()).contains("/dev/pts/");
        }

        // Unlike kubectl's, this client's WebSocket reaches the node untranslated.
        try (ExecWatch exec = lab.api()
                .pods()
                .inNamespace(lab.namespace())
                .withName(pod.name())
                .redirectingOutput()
                .exec("sh", "-c", "exit 5")) {
            assertThat(exec.exitCode()).succeedsWithin(Patience.LIMIT).isEqualTo(5);
        }

        Path folder = Scratch.folder("copy");
        Shell.script(folder, "head -c 3M /dev/urandom >sent");
        kubectl.run("cp", folder + "/sent", "shell:/tmp/file");
        kubectl.run("cp", "shell:/tmp/file", folder + "/received");
        assertThat(Files.mismatch(folder.resolve("sent"), folder.resolve("received")))
                .isEqualTo(-1);
    }

    @Test
    void attachReachesTheMainProcess(Scenario lab) {
        LabPod pod = lab.pod("listener", """
                restartPolicy: Never
                containers:
                - {name: main, stdin: true, stdinOnce: true, args: ['read word; echo heard $word; sleep 1']}
                """).awaitReady();

        assertThat(lab.kubectl()
                        .feed("hello\n", "attach", "-i", "--quiet", "listener")
                        .orThrow())
                .contains("heard hello");

        pod.awaitPhase("Succeeded");
    }

    @Test
    void debugAddsAContainerThatSeesItsTargetAndRunsOnce(Scenario lab) {
        LabPod pod = lab.pod("patient", "containers: [{name: main}]").awaitReady();

        lab.kubectl()
                .run(
                        "debug",
                        "patient",
                        "--profile=general",
                        "--image=" + Image.BUSYBOX,
                        "--target=main",
                        "--container=doctor",
                        "--",
                        "ps");

        eventually(() ->
                assertThat(pod.container("doctor").getState().getTerminated()).isNotNull());
        assertThat(pod.logs("--container=doctor")).contains("sleep 86400");
        throughout(Duration.ofSeconds(2), () -> {
            assertThat(pod.container("doctor").getRestartCount()).isZero();
            assertThat(pod.container().getRestartCount()).isZero();
            assertThat(pod.condition("Ready")).isEqualTo("True");
        });
    }

    @Test
    void portForwardCarriesSeveralConnections(Scenario lab) {
        lab.pod("web", """
                containers:
                - {name: main, command: [serve, forwarded], readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}}
                """).awaitReady();

        try (Daemon forwarder = lab.kubectl().start("port-forward", "--address=127.0.0.1", "web", "18080:8080")) {
            eventually(() -> assertThat(forwarder.log()).contains("Forwarding from"));
            String url = "http://127.0.0.1:18080/";

            assertThat(Shell.run("curl", "--silent", "--noproxy", "*", url, url, url))
                    .isEqualTo("forwarded web\n".repeat(3));
        }
    }
}
