package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.LabNode;
import org.junit.jupiter.api.Test;

/** Port 10250 under load. */
@NodeTest
class StreamsIT {
    private static final int BYTES = 10_000_000;

    @Test
    void manyExecsAtOnceAndASlowReaderGetAllTheirOutput(Scenario lab) {
        lab.pod("source", "containers: [{name: main}]").awaitReady();
        String exec =
                String.join(" ", lab.kubectl().command("exec", "source", "--", "head", "-c", "" + BYTES, "/dev/zero"));

        // The slow one outlasts the five seconds between two pings, which come in while the end is on its way out.
        String sizes = Shell.run("sh", "-c", """
                for i in $(seq 12); do %1$s | wc -c & done
                %1$s | for i in $(seq 40); do head -c %2$d; sleep 0.3; done | wc -c
                wait
                """.formatted(exec, BYTES / 40));

        assertThat(sizes.lines()).hasSize(13).containsOnly("" + BYTES);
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
}
