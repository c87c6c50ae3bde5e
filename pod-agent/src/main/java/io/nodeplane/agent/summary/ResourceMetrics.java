package io.nodeplane.agent.summary;

import io.nodeplane.agent.time.Times;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The series of {@code /metrics/resource}. metrics-server computes rates from their time stamps. */
public final class ResourceMetrics {
    private final Map<String, CounterSnapshot.Builder> counters = new TreeMap<>();
    private final Map<String, GaugeSnapshot.Builder> gauges = new TreeMap<>();

    private ResourceMetrics() {}

    public static MetricSnapshots of(Summary summary) {
        ResourceMetrics metrics = new ResourceMetrics();
        metrics.usage("node", summary.node().cpu(), summary.node().memory());
        for (Summary.PodStats pod : summary.pods()) {
            Summary.Reference name = pod.podRef();
            metrics.usage("pod", pod.cpu(), pod.memory(), "namespace", name.namespace(), "pod", name.name());
            for (Summary.ContainerStats container : pod.containers()) {
                String[] labels = {"container", container.name(), "namespace", name.namespace(), "pod", name.name()};
                metrics.usage("container", container.cpu(), container.memory(), labels);
                double started = (double) Times.parse(container.startTime()).getEpochSecond();
                metrics.gauge("container_start_time_seconds", "When the container started", started, 0, labels);
            }
        }
        metrics.gauge("resource_scrape_error", "Always 0, as a failure fails the request", 0, 0);
        return new MetricSnapshots(Stream.<MetricSnapshot>concat(
                        metrics.counters.values().stream().map(CounterSnapshot.Builder::build),
                        metrics.gauges.values().stream().map(GaugeSnapshot.Builder::build))
                .toList());
    }

    private void usage(String level, Summary.Cpu cpu, Summary.Memory memory, String... labels) {
        long time = Instant.parse(cpu.time()).toEpochMilli();
        counters.computeIfAbsent(
                        level + "_cpu_usage_seconds",
                        name -> CounterSnapshot.builder().name(name).help("CPU time that the " + level + " has used"))
                .dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                        .labels(Labels.of(labels))
                        .value(cpu.usageCoreNanoSeconds() / 1e9)
                        .scrapeTimestampMillis(time)
                        .build());
        String help = "Memory that the " + level + " could not give back";
        gauge(level + "_memory_working_set_bytes", help, (double) memory.workingSetBytes(), time, labels);
    }

    private void gauge(String name, String help, double value, long time, String... labels) {
        gauges.computeIfAbsent(name, _ -> GaugeSnapshot.builder().name(name).help(help))
                .dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                        .labels(Labels.of(labels))
                        .value(value)
                        .scrapeTimestampMillis(time)
                        .build());
    }
}
