package io.nodeplane.agent.summary;

import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Collects the series of one scrape, from measurements that were just taken. */
public final class MetricPage {
    private final Map<String, CounterSnapshot.Builder> counters = new TreeMap<>();
    private final Map<String, GaugeSnapshot.Builder> gauges = new TreeMap<>();

    /** The name is written without {@code _total}. A time of zero leaves the time to the scraper. */
    public void counter(String name, String help, double value, long millis, Labels labels) {
        counters.computeIfAbsent(name, _ -> CounterSnapshot.builder().name(name).help(help))
                .dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                        .labels(labels)
                        .value(value)
                        .scrapeTimestampMillis(millis)
                        .build());
    }

    public void gauge(String name, String help, double value, long millis, Labels labels) {
        gauges.computeIfAbsent(name, _ -> GaugeSnapshot.builder().name(name).help(help))
                .dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                        .labels(labels)
                        .value(value)
                        .scrapeTimestampMillis(millis)
                        .build());
    }

    public MetricSnapshots snapshots() {
        return new MetricSnapshots(Stream.<MetricSnapshot>concat(
                        counters.values().stream().map(CounterSnapshot.Builder::build),
                        gauges.values().stream().map(GaugeSnapshot.Builder::build))
                .toList());
    }
}
