package io.nodeplane.cri.worker;

import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;

/** The kubelet's metrics of the life cycle. */
final class PodMetrics {
    final Histogram startDuration;
    final Histogram workerDuration;
    final Counter startedPods;
    final Counter failedPods;
    final Counter startedContainers;
    final Counter failedContainers;

    PodMetrics(PrometheusRegistry registry) {
        Meters meters = new Meters(registry);
        startDuration =
                meters.durations("kubelet_pod_start_duration_seconds", "Time from first seeing a pod until it runs");
        workerDuration = meters.durations(
                "kubelet_pod_worker_duration_seconds", "Time of one action on a pod", "operation_type");
        startedPods = meters.counter("kubelet_started_pods_total", "Sandboxes started");
        failedPods = meters.counter("kubelet_started_pods_errors_total", "Sandboxes that failed to start");
        startedContainers = meters.counter("kubelet_started_containers_total", "Containers started", "container_type");
        failedContainers = meters.counter(
                "kubelet_started_containers_errors_total", "Containers that failed to start", "code", "container_type");
    }

    static String typeOf(PodContainer podContainer) {
        return podContainer.isInitOrSidecar()
                ? "init_container"
                : podContainer.is(PodContainer.Role.MAIN) ? "container" : "ephemeral_container";
    }
}
