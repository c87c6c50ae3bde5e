package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.LabNode;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Port 10250 under load. */
@NodeTest
class StreamsIT {
    private static final int BYTES = 10_000_000;

    @Test
    void aFewExecsAtOnceGetAllTheirOutput(Scenario lab) {
        assertThat(outputSizes(lab, 6)).hasSize(6).containsOnly("" + BYTES);
    }

    /** Keeps two cores busy for about a minute, which starves the scenarios that run beside it. */
    @Test
    @Tag("slow")
    void twentyExecsAtOnceGetAllTheirOutput(Scenario lab) {
        assertThat(outputSizes(lab, 20)).hasSize(20).containsOnly("" + BYTES);
    }

    /**
     * The API server pings the node every five seconds, by when the runtime has closed its end, and the kubelet then
     * loses the tail. The reader catches up at once, as the API server itself loses it if a client is slow at the end.
     */
    @Test
    @OursOnly
    void aReaderThatStallsGetsAllItsOutput(Scenario lab) {
        String size = Shell.run("sh", "-c", largeExec(lab) + " | (head -c 1; sleep 6; cat) | wc -c");

        assertThat(size.strip()).isEqualTo("" + BYTES);
    }

    @Test
    void aCrowdReadingALargeLogFailsNoProbe(Scenario lab) {
        LabNode node = lab.joinNode("{}");
        LabPod pod = lab.pod("wordy", """
                containers:
                - name: main
                  args: [seq 180000; exec serve alive]
                  startupProbe: {httpGet: {port: 8080}, periodSeconds: 1, failureThreshold: 300}
                  livenessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 1}
                """).awaitReady();
        eventually(() -> assertThat(pod.logs("--tail=1")).isEqualTo("180000\n"));
        String log = "https://%s:10250/containerLogs/%s/wordy/main"
                .formatted(node.machine().address(), lab.namespace());

        String statuses = Shell.run("sh", "-c", """
                curl --silent --insecure --noproxy '*' --oauth2-bearer admin-token --parallel --parallel-immediate \\
                  --no-progress-meter --write-out '%%{http_code} %%{size_download}\\n' '%s?sinceTime=2100-01-01T00:00:[10-57]Z'
                """.formatted(log));

        assertThat(statuses.lines()).hasSize(48).containsOnly("200 0");
        assertThat(pod.container().getRestartCount()).isZero();
        assertThat(pod.events()).noneMatch(event -> event.contains("Liveness"));
    }

    private static String largeExec(Scenario lab) {
        lab.pod("source", "containers: [{name: main}]").awaitReady();
        return String.join(" ", lab.kubectl().command("exec", "source", "--", "head", "-c", "" + BYTES, "/dev/zero"));
    }

    private static List<String> outputSizes(Scenario lab, int execs) {
        String script = "for i in $(seq %d); do %s | wc -c & done; wait".formatted(execs, largeExec(lab));
        return Shell.run("sh", "-c", script).lines().toList();
    }
}
