package io.nodeplane.kube.metric;

import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.core.metrics.MetricWithFixedMetadata;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.function.Consumer;

/** Registers metrics in the form that Kubernetes' own have: classic buckets, and no exemplars. */
public record Meters(PrometheusRegistry registry) {
    public Counter counter(String name, String help, String... labels) {
        return named(Counter.builder(), name, help, labels).withoutExemplars().register(registry);
    }

    public Gauge gauge(String name, String help, String... labels) {
        return named(Gauge.builder(), name, help, labels).withoutExemplars().register(registry);
    }

    public Histogram histogram(String name, String help, double[] buckets, String... labels) {
        return named(Histogram.builder(), name, help, labels)
                .classicOnly()
                .classicUpperBounds(buckets)
                .withoutExemplars()
                .register(registry);
    }

    /** A histogram of seconds, with buckets from 5 ms to ten minutes. */
    public Histogram durations(String name, String help, String... labels) {
        return histogram(name, help, new double[] {0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600}, labels);
    }

    /** A gauge that is read at each scrape. */
    public void gauge(String name, String help, Consumer<GaugeWithCallback.Callback> read, String... labels) {
        named(GaugeWithCallback.builder(), name, help, labels).callback(read).register(registry);
    }

    private static <B extends MetricWithFixedMetadata.Builder<B, ?>> B named(
            B builder, String name, String help, String... labels) {
        return builder.name(name).help(help).labelNames(labels);
    }
}
