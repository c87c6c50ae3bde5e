package io.nodeplane.cri.volume;

import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.Optional;

/** The kubelet's series on setting volumes up. A plugin is named as it is there, such as {@code kubernetes.io/empty-dir}. */
public final class StorageMetrics {
    private final Histogram operations;
    private final Gauge volumes;

    public StorageMetrics(PrometheusRegistry registry) {
        Meters meters = new Meters(registry);
        operations = meters.durations(
                "storage_operation_duration_seconds",
                "Time to set a volume up",
                "migrated",
                "operation_name",
                "status",
                "volume_plugin");
        volumes = meters.gauge(
                "volume_manager_total_volumes",
                "Volumes that pods want, and those that are set up",
                "plugin_name",
                "state");
    }

    /** One volume's share of the series. */
    final class Tracker {
        private Optional<String> plugin = Optional.empty();
        private boolean mounted;

        synchronized void triedToMount(String pluginName, boolean succeeded, Duration took) {
            operations
                    .labelValues("false", "volume_mount", succeeded ? "success" : "fail-unknown", pluginName)
                    .observe(took.toNanos() / 1e9);
            count(-1);
            plugin = Optional.of(pluginName);
            mounted = succeeded;
            count(1);
        }

        synchronized void close() {
            count(-1);
            plugin = Optional.empty();
        }

        private void count(int change) {
            plugin.ifPresent(name -> {
                volumes.labelValues(name, "desired_state_of_world").inc(change);
                volumes.labelValues(name, "actual_state_of_world").inc(mounted ? change : 0);
            });
        }
    }

    Tracker track() {
        return new Tracker();
    }
}
