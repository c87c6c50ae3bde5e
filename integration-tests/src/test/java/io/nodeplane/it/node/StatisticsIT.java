package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.nodeplane.lab.node.Documents;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** The figures that metrics-server and the autoscaler read. */
@NodeTest
class StatisticsIT {
    private static final long MEBIBYTE = 1 << 20;

    @Test
    void bothEndpointsReportWhatAPodUses(Scenario lab) {
        measureAPod(lab);
    }

    /** {@link CgroupV2IT} runs it too. */
    static void measureAPod(Scenario lab) {
        // dd holds its block while it waits for a reader that never reads.
        LabPod pod = lab.pod("busy", """
                volumes: [{name: work, emptyDir: {}}]
                containers:
                - name: main
                  args: [dd if=/dev/zero of=/data/file bs=1M count=2; dd if=/dev/zero bs=40M count=1 | sleep 600 & exec idle]
                  volumeMounts: [{name: work, mountPath: /data}]
                """).awaitReady();
        SecurePort admin = SecurePort.asAdmin(lab.node());
        String ofPod = "namespace=\"" + lab.namespace() + "\",pod=\"busy\"}";
        String ofContainer = "{container=\"main\"," + ofPod;
        double started = Instant.parse(pod.container().getState().getRunning().getStartedAt())
                .getEpochSecond();

        eventually(() -> {
            String page = admin.get("/metrics/resource");
            assertThat(stamped(page, "container_memory_working_set_bytes" + ofContainer))
                    .isBetween(40.0 * MEBIBYTE, 60.0 * MEBIBYTE);
            assertThat(stamped(page, "pod_memory_working_set_bytes{" + ofPod))
                    .isBetween(40.0 * MEBIBYTE, 60.0 * MEBIBYTE);
            assertThat(stamped(page, "node_memory_working_set_bytes")).isGreaterThan(40.0 * MEBIBYTE);
            assertThat(stamped(page, "container_cpu_usage_seconds_total" + ofContainer))
                    .isBetween(0.001, 20.0);
            assertThat(stamped(page, "pod_cpu_usage_seconds_total{" + ofPod)).isBetween(0.001, 20.0);
            assertThat(stamped(page, "node_cpu_usage_seconds_total")).isPositive();
            assertThat(sample(page, "container_start_time_seconds" + ofContainer)
                            .getFirst())
                    .isCloseTo(started, within(10.0));
        });

        eventually(() -> {
            JsonNode summary = Documents.parse(admin.get("/stats/summary"));
            assertThat(summary.at("/node/nodeName").asString())
                    .isEqualTo(lab.node().name());
            assertThat(List.of(
                            "/cpu/usageCoreNanoSeconds",
                            "/memory/workingSetBytes",
                            "/memory/availableBytes",
                            "/fs/availableBytes"))
                    .allSatisfy(
                            figure -> assertThat(summary.at("/node" + figure).asLong(0))
                                    .as(figure)
                                    .isPositive());
            assertThat(summary.path("pods")
                            .valueStream()
                            .filter(stats -> stats.at("/podRef/uid").asString().equals(pod.uid())))
                    .singleElement()
                    .satisfies(stats -> {
                        assertThat(stats.at("/containers/0/name").asString("")).isEqualTo("main");
                        assertThat(stats.at("/containers/0/cpu/usageCoreNanoSeconds")
                                        .asLong(0))
                                .isPositive();
                        assertThat(stats.at("/containers/0/memory/workingSetBytes")
                                        .asLong(0))
                                .isBetween(40 * MEBIBYTE, 60 * MEBIBYTE);
                        assertThat(stats.at("/ephemeral-storage/usedBytes").asLong(0))
                                .isBetween(2 * MEBIBYTE, 3 * MEBIBYTE);
                    });
        });
    }

    /** The value of a series, which must carry a recent time, as metrics-server computes rates from it. */
    private static double stamped(String page, String series) {
        List<Double> sample = sample(page, series);
        assertThat(sample).as("the value and time of " + series).hasSize(2);
        assertThat(sample.getLast()).isCloseTo((double) System.currentTimeMillis(), within(60_000.0));
        return sample.getFirst();
    }

    private static List<Double> sample(String page, String series) {
        List<String> lines =
                page.lines().filter(line -> line.startsWith(series + " ")).toList();
        assertThat(lines).as(series).hasSize(1);
        return Stream.of(lines.getFirst().split(" "))
                .skip(1)
                .map(Double::valueOf)
                .toList();
    }
}
