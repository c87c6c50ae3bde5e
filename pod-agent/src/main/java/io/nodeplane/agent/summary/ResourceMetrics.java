package io.nodeplane.agent.summary;

import io.nodeplane.agent.time.Times;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.time.Instant;

/** The series of {@code /metrics/resource}. metrics-server computes rates from their time stamps. */
public final class ResourceMetrics {
    private ResourceMetrics() {}

    public static MetricSnapshots of(Summary summary) {
        MetricPage page = new MetricPage();
        usage(page, "node", summary.node().cpu(), summary.node().memory(), Labels.EMPTY);
        for (Summary.PodStats pod : summary.pods()) {
            Labels ofPod = Labels.of(
                    "namespace", pod.podRef().namespace(), "pod", pod.podRef().name());
            usage(page, "pod", pod.cpu(), pod.memory(), ofPod);
            for (Summary.ContainerStats container : pod.containers()) {
                Labels labels = ofPod.add("container", container.name());
                usage(page, "container", container.cpu(), container.memory(), labels);
                double started = (double) Times.parse(container.startTime()).getEpochSecond();
                page.gauge("container_start_time_seconds", "When the container started", started, 0, labels);
            }
        }
        page.gauge("resource_scrape_error", "Always 0, as a failure fails the request", 0, 0, Labels.EMPTY);
        return page.snapshots();
    }

    private static void usage(MetricPage page, String level, Summary.Cpu cpu, Summary.Memory memory, Labels labels) {
        long time = Instant.parse(cpu.time()).toEpochMilli();
        page.counter(
                level + "_cpu_usage_seconds",
                "CPU time that the " + level + " has used",
                cpu.usageCoreNanoSeconds() / 1e9,
                time,
                labels);
        page.gauge(
                level + "_memory_working_set_bytes",
                "Memory that the " + level + " could not give back",
                (double) memory.workingSetBytes(),
                time,
                labels);
    }
}
