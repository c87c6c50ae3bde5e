package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.Route;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The engine's metrics, under kube-proxy's names and with its buckets. */
public final class SyncMetrics {
    private static final String RULES = "kubeproxy_sync_proxy_rules_";
    private static final String FAMILY = "ip_family";

    private final Instant started = Instant.now();
    private final Histogram duration;
    private final Histogram fullDuration;
    private final Histogram partialDuration;
    private final Histogram programming;
    private final Histogram conntrackDuration;
    private final Counter conntrackDeleted;
    private final Gauge lastSynced;
    private final Gauge lastQueued;
    private final Gauge noLocalEndpoints;
    private final Gauge servicesPending;
    private final Gauge slicesPending;
    private final Counter serviceChanges;
    private final Counter sliceChanges;
    private final Counter repairs;
    private final Histogram auditDuration;
    private final Gauge setAside;

    public SyncMetrics(PrometheusRegistry registry) {
        Meters meters = new Meters(registry);
        double[] doubling =
                IntStream.range(0, 15).mapToDouble(i -> 0.001 * (1 << i)).toArray();
        duration = meters.histogram(RULES + "duration_seconds", "Time that a sync took", doubling, FAMILY);
        fullDuration = meters.histogram(
                "kubeproxy_sync_full_proxy_rules_duration_seconds",
                "Time that a sync of all Services took",
                doubling,
                FAMILY);
        partialDuration = meters.histogram(
                "kubeproxy_sync_partial_proxy_rules_duration_seconds",
                "Time that a sync of the changed Services took",
                doubling,
                FAMILY);
        programming = meters.histogram(
                "kubeproxy_network_programming_duration_seconds",
                "Time from a pod or Service change to its rules",
                programmingBuckets(),
                FAMILY);
        conntrackDuration = meters.histogram(
                "kubeproxy_conntrack_reconciler_sync_duration_seconds",
                "Time that a UDP cleanup took",
                doubling,
                FAMILY);
        conntrackDeleted = meters.counter(
                "kubeproxy_conntrack_reconciler_deleted_entries_total", "Stale UDP conntrack entries deleted", FAMILY);
        lastSynced = meters.gauge(RULES + "last_timestamp_seconds", "When a sync last succeeded", FAMILY);
        lastQueued = meters.gauge(RULES + "last_queued_timestamp_seconds", "When a sync was last needed", FAMILY);
        noLocalEndpoints = meters.gauge(
                RULES + "no_local_endpoints_total",
                "Service ports with a Local policy and only remote endpoints",
                FAMILY,
                "traffic_policy");
        servicesPending = meters.gauge(RULES + "service_changes_pending", "Service changes that wait for a sync");
        slicesPending = meters.gauge(RULES + "endpoint_changes_pending", "EndpointSlice changes that wait for a sync");
        serviceChanges = meters.counter(RULES + "service_changes_total", "Service changes seen");
        sliceChanges = meters.counter(RULES + "endpoint_changes_total", "EndpointSlice changes seen");
        repairs = meters.counter(
                "nodeplane_repairs_total", "Times that the kernel's state was found changed, and put right", FAMILY);
        auditDuration = meters.histogram(
                "nodeplane_audit_duration_seconds",
                "Time that reading all our rules back cost, without its waits",
                doubling,
                FAMILY);
        setAside = meters.gauge("nodeplane_services_set_aside", "Services whose rules the kernel refuses", FAMILY);
    }

    /** Records a UDP cleanup. Any thread may call this. */
    public void cleanedConntrack(IpFamily family, int deleted, Duration took) {
        conntrackDeleted.labelValues(family.toString()).inc(deleted);
        conntrackDuration.labelValues(family.toString()).observe(seconds(took));
    }

    void audited(IpFamily family, Duration took) {
        auditDuration.labelValues(family.toString()).observe(seconds(took));
    }

    void setAside(IpFamily family, int services) {
        setAside.labelValues(family.toString()).set(services);
    }

    void received(ClusterEvent event) {
        switch (event) {
            case ClusterEvent.ServiceSet _, ClusterEvent.ServiceGone _ -> {
                serviceChanges.inc();
                servicesPending.inc();
            }
            case ClusterEvent.SliceSet _, ClusterEvent.SliceGone _ -> {
                sliceChanges.inc();
                slicesPending.inc();
            }
            default -> {}
        }
    }

    void drained() {
        servicesPending.set(0);
        slicesPending.set(0);
    }

    Family family(IpFamily family) {
        return new Family(family.toString());
    }

    /** The metrics of one IP family. */
    final class Family {
        /** Bounds the memory that a long run of failed syncs can take. */
        private static final int MOST_TRIGGERS = 100_000;

        private final String label;
        private final List<Instant> triggers = new ArrayList<>();

        private Family(String label) {
            this.label = label;
            Stream.of(duration, fullDuration, partialDuration, programming, conntrackDuration, auditDuration)
                    .forEach(histogram -> histogram.initLabelValues(label));
            conntrackDeleted.initLabelValues(label);
            repairs.initLabelValues(label);
            setAside.initLabelValues(label);
            noLocalEndpoints.initLabelValues(label, "internal");
            noLocalEndpoints.initLabelValues(label, "external");
        }

        /** Anyone who can write a slice can set its trigger time, so a time far in the future is ignored. */
        void triggered(Instant time) {
            if (time.isAfter(started)
                    && time.isBefore(Instant.now().plusSeconds(60))
                    && triggers.size() < MOST_TRIGGERS) {
                triggers.add(time);
            }
        }

        void repaired() {
            repairs.labelValues(label).inc();
        }

        void starting() {
            lastQueued.labelValues(label).set(now());
        }

        /** The kernel is up to date. As with kube-proxy, a slice counts even if it changed no rule, or came before its Service. */
        void settled() {
            triggers.forEach(
                    time -> programming.labelValues(label).observe(seconds(Duration.between(time, Instant.now()))));
            triggers.clear();
        }

        void failed(boolean full, Duration took) {
            observe(full, took);
        }

        void succeeded(SyncObserver.Applied applied, Duration took) {
            observe(applied.full(), took);
            lastSynced.labelValues(label).set(now());
            settled();
            for (PlanChange change : applied.changes()) {
                countDrops(change.before(), -1);
                countDrops(change.after(), 1);
            }
        }

        private void observe(boolean full, Duration took) {
            duration.labelValues(label).observe(seconds(took));
            (full ? fullDuration : partialDuration).labelValues(label).observe(seconds(took));
        }

        private void countDrops(ServicePlan plan, int amount) {
            for (PortPlan port : plan.ports()) {
                if (port.route(port.internalPolicy()) instanceof Route.Drop) {
                    noLocalEndpoints.labelValues(label, "internal").inc(amount);
                }
                if (port.route(port.externalPolicy()) instanceof Route.Drop) {
                    noLocalEndpoints.labelValues(label, "external").inc(amount);
                }
            }
        }
    }

    private static double[] programmingBuckets() {
        IntStream whole = IntStream.rangeClosed(1, 300).filter(s -> s < 60 || s % (s < 120 ? 5 : 30) == 0);
        return DoubleStream.concat(DoubleStream.of(0, 0.25, 0.5), whole.asDoubleStream())
                .toArray();
    }

    private static double seconds(Duration duration) {
        return duration.toSeconds() + duration.toNanosPart() / 1e9;
    }

    private static double now() {
        return System.currentTimeMillis() / 1e3;
    }
}
