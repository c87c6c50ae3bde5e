package io.nodeplane.cri.probe;

import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.List;

/** Counts probes for the whole node, and for each container. The two are served apart, so that a sum counts no probe twice. */
public final class ProbeMetrics {
    private static final List<String> RESULTS = List.of("successful", "failed", "unknown");

    /** The container that is probed. */
    record Owner(String container, String namespace, String pod, String uid) {}

    private final Counter ofNode;
    private final Counter ofContainers;
    private final Histogram durations;

    public ProbeMetrics(PrometheusRegistry node, PrometheusRegistry containers) {
        ofNode = new Meters(node).counter("prober_probe_total", "Probes, by kind and result", "probe_type", "result");
        Meters meters = new Meters(containers);
        ofContainers = meters.counter(
                "prober_probe_total",
                "Probes, by container, kind and result",
                "container",
                "namespace",
                "pod",
                "pod_uid",
                "probe_type",
                "result");
        durations = meters.durations(
                "prober_probe_duration_seconds",
                "Time that a probe took",
                "container",
                "namespace",
                "pod",
                "probe_type");
    }

    void count(Owner owner, String kind, HandlerRunner.Result result, Duration took) {
        String outcome = switch (result) {
            case HandlerRunner.Result.Passed _ -> "successful";
            case HandlerRunner.Result.Failed _ -> "failed";
            case HandlerRunner.Result.Errored _ -> "unknown";
        };
        ofNode.labelValues(kind, outcome).inc();
        ofContainers
                .labelValues(owner.container(), owner.namespace(), owner.pod(), owner.uid(), kind, outcome)
                .inc();
        durations
                .labelValues(owner.container(), owner.namespace(), owner.pod(), kind)
                .observe(took.toNanos() / 1e9);
    }

    void forget(Owner owner, String kind) {
        RESULTS.forEach(outcome ->
                ofContainers.remove(owner.container(), owner.namespace(), owner.pod(), owner.uid(), kind, outcome));
        durations.remove(owner.container(), owner.namespace(), owner.pod(), kind);
    }
}
