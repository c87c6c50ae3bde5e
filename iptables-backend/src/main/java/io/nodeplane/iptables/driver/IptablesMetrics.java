package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.Table;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The driver's metrics, under kube-proxy's names. */
public final class IptablesMetrics {
    private static final String PREFIX = "kubeproxy_sync_proxy_rules_iptables_";

    private final Counter failures;
    private final Counter partialFailures;
    private final Gauge totalRules;
    private final Gauge lastRules;

    public IptablesMetrics(PrometheusRegistry registry) {
        failures = counter("restore_failures_total", "Restores that failed", registry);
        partialFailures = counter(
                "partial_restore_failures_total",
                "Restores of changed chains that failed, each followed by a full sync",
                registry);
        totalRules = gauge("total", "Rules that the proxy owns", registry);
        lastRules = gauge("last", "Rules that the last sync wrote", registry);
    }

    Family family(IpFamily family) {
        return new Family(family.toString());
    }

    /** One family's share. */
    final class Family {
        private final String label;

        private Family(String label) {
            this.label = label;
            failures.initLabelValues(label);
            partialFailures.initLabelValues(label);
        }

        void committed(AppliedChains applied, Transaction transaction) {
            Map<Table, Integer> written = new EnumMap<>(Table.class);
            transaction.changed.forEach(
                    (chain, fingerprint) -> written.merge(chain.table(), fingerprint.rules(), Integer::sum));
            for (Table table : List.of(Table.FILTER, Table.NAT)) {
                lastRules.labelValues(label, table.toString()).set(written.getOrDefault(table, 0));
                totalRules.labelValues(label, table.toString()).set(applied.rulesIn(table));
            }
        }

        void failed(boolean partial) {
            failures.labelValues(label).inc();
            if (partial) {
                partialFailures.labelValues(label).inc();
            }
        }
    }

    private static Counter counter(String name, String help, PrometheusRegistry registry) {
        return Counter.builder()
                .name(PREFIX + name)
                .help(help)
                .labelNames("ip_family")
                .withoutExemplars()
                .register(registry);
    }

    private static Gauge gauge(String name, String help, PrometheusRegistry registry) {
        return Gauge.builder()
                .name(PREFIX + name)
                .help(help)
                .labelNames("ip_family", "table")
                .withoutExemplars()
                .register(registry);
    }
}
