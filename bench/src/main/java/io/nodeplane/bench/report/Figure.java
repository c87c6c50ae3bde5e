package io.nodeplane.bench.report;

import java.util.Collections;
import java.util.List;

/**
 * One result.
 *
 * @param capped the wait was given up, so the true value is higher
 * @param samples what the value sums up, in the order taken; empty for a single reading
 */
public record Figure(Subject subject, Metric metric, double value, boolean capped, List<Double> samples) {
    public static Figure reading(Subject subject, Metric metric, double value) {
        return new Figure(subject, metric, value, false, List.of());
    }

    public static Figure median(Subject subject, Metric metric, List<Double> samples) {
        return new Figure(subject, metric, percentile(samples, 50), false, samples);
    }

    /** By nearest rank, so it is always one of the samples. */
    public static double percentile(List<Double> samples, int percent) {
        return samples.stream().sorted().toList().get(Math.ceilDiv(samples.size() * percent, 100) - 1);
    }

    public Figure cappedIf(boolean gaveUp) {
        return new Figure(subject, metric, value, gaveUp, samples);
    }

    String text() {
        return capped ? "over " + metric.format(value) + " (capped)" : metric.format(value);
    }

    String spread() {
        return samples.isEmpty()
                ? ""
                : "%d samples: %s to %s, median %s"
                        .formatted(
                                samples.size(),
                                Metric.number(Collections.min(samples)),
                                Metric.number(Collections.max(samples)),
                                Metric.number(percentile(samples, 50)));
    }

    @Override
    public String toString() {
        return metric.title + ": " + text() + (samples.isEmpty() ? "" : " (" + spread() + ")");
    }
}
