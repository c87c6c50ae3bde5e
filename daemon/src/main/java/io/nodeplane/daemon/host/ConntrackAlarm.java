package io.nodeplane.daemon.host;

import io.nodeplane.conntrack.TableUsage;
import io.nodeplane.core.event.ProxyEvents;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reports a full conntrack table, which otherwise shows only as lost connections and a line in the kernel's log. */
public final class ConntrackAlarm {
    private static final Logger log = LoggerFactory.getLogger(ConntrackAlarm.class);
    private static final int PERIOD_SECONDS = 5;

    private ConntrackAlarm() {}

    public static void start(ProxyEvents events, PrometheusRegistry registry) {
        gauge("nodeplane_conntrack_entries", "Entries in the conntrack table", TableUsage::entries, registry);
        gauge(
                "nodeplane_conntrack_entries_limit",
                "The most that the conntrack table holds",
                TableUsage::limit,
                registry);
        var _ = ForkJoinPool.commonPool()
                .scheduleWithFixedDelay(() -> check(events), PERIOD_SECONDS, PERIOD_SECONDS, TimeUnit.SECONDS);
    }

    /** The Event's message leaves the count out, so that a lasting fault is one Event. */
    private static void check(ProxyEvents events) {
        usage().filter(TableUsage::isFull)
                .ifPresent(
                        usage -> events.nodeWarning(
                                "ConntrackTableFull",
                                "CheckConntrack",
                                "the conntrack table is at or near its limit of " + usage.limit()
                                        + " entries, past which the kernel drops new connections; raise conntrack.maxPerCore or conntrack.min"));
    }

    private static void gauge(String name, String help, ToLongFunction<TableUsage> value, PrometheusRegistry registry) {
        GaugeWithCallback.builder()
                .name(name)
                .help(help)
                .callback(gauge -> usage().ifPresent(usage -> gauge.call((double) value.applyAsLong(usage))))
                .register(registry);
    }

    /** Empty until the first rule has made the kernel load conntrack. */
    private static Optional<TableUsage> usage() {
        try {
            return Optional.of(TableUsage.read());
        } catch (IOException e) {
            log.trace("{}", e.getMessage());
            return Optional.empty();
        }
    }
}
