package io.nodeplane.core.mode;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.PortName;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/** The metrics of {@code --service-metrics}, which every mode names alike. */
public final class ServiceCounters {
    private ServiceCounters() {}

    /** Prometheus would rename labels called namespace and service, which it sets for the scraped pod. */
    public static Labels labels(PortName port, IpFamily family) {
        return Labels.of(
                "service_namespace", port.service().namespace(),
                "service_name", port.service().name(),
                "port_name", port.port(),
                "protocol", port.protocol().name(),
                "ip_family", family.toString());
    }

    /** Sums one field over the frontends of each port. */
    public static <T> CounterSnapshot sum(
            String name, String help, Map<Labels, List<T>> byPort, ToLongFunction<T> field) {
        CounterSnapshot.Builder counter =
                CounterSnapshot.builder().name("nodeplane_service_" + name).help(help);
        byPort.forEach((labels, frontends) -> counter.dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                .labels(labels)
                .value((double) frontends.stream().mapToLong(field).sum())
                .build()));
        return counter.build();
    }
}
