package io.nodeplane.nftables.mode;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;

/** The metrics of kube-proxy's nftables mode. */
final class NftablesMetrics {
    private static final String PREFIX = "kubeproxy_sync_proxy_rules_nftables_";

    record Family(CounterDataPoint syncFailures, CounterDataPoint cleanupFailures) {}

    private final Counter syncFailures;
    private final Counter cleanupFailures;

    NftablesMetrics(PrometheusRegistry registry) {
        Meters meters = new Meters(registry);
        syncFailures = meters.counter(PREFIX + "sync_failures_total", "Syncs that have failed", "ip_family");
        cleanupFailures = meters.counter(
                PREFIX + "cleanup_failures_total",
                "Times that something in the table could not be removed, and the whole was replaced",
                "ip_family");
    }

    Family family(IpFamily family) {
        return new Family(syncFailures.labelValues(family.toString()), cleanupFailures.labelValues(family.toString()));
    }
}
