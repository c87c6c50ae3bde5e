package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.Table;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The driver's metrics, under kube-proxy's names. */
public final class IptablesMetrics {
    private static final String PREFIX = "kubeproxy_sync_proxy_rules_iptables_";
    private static final String FAMILY = "ip_family";

    private final Counter failures;
    private final Counter partialFailures;
    private final Gauge totalRules;
    private final Gauge lastRules;

    public IptablesMetrics(PrometheusRegistry registry) {
        Meters meters = new Meters(registry);
        failures = meters.counter(PREFIX + "restore_failures_total", "Restores that failed", FAMILY);
        partialFailures = meters.counter(
                PREFIX + "partial_restore_failures_total",
                "Restores of changed chains that failed, each followed by a full sync",
                FAMILY);
        totalRules = meters.gauge(PREFIX + "total", "Rules that the proxy owns", FAMILY, "table");
        lastRules = meters.gauge(PREFIX + "last", "Rules that the last sync wrote", FAMILY, "table");
    }

    Family family(IpFamily family) {
        return new Family(family.toString());
    }

    /** The metrics of one IP family. */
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
}
