package io.nodeplane.core.sync;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.plan.Vantage;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one family's kernel state equal to its plans. The families fail and retry independently.
 *
 * <p>A change counts as applied only once the backend has returned. After a failure we cannot know what the kernel
 * kept, so the next attempt reads it back.
 */
public final class FamilySync {
    private static final Logger log = LoggerFactory.getLogger(FamilySync.class);
    private static final Duration FIRST_RETRY = Duration.ofMillis(100);
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(5);
    private static final Duration FULL_SYNC_PERIOD = Duration.ofHours(1);

    private final IpFamily family;
    private final Backend backend;
    private final List<SyncObserver> observers;
    private final ProxyHealth health;
    private final SyncMetrics.Family metrics;
    private final Deadline nextAttempt;
    private final Deadline nextFullSync;

    private final Map<ObjectName, ServicePlan> desired = new HashMap<>();
    private Map<ObjectName, PlanChange> unapplied = new LinkedHashMap<>();
    private @Nullable Vantage vantage;
    private @Nullable NodePolicy policy;
    private boolean mustReconcile = true;
    private int failures;

    public FamilySync(
            IpFamily family,
            Backend backend,
            List<SyncObserver> observers,
            ProxyHealth health,
            SyncMetrics metrics,
            LongSupplier nanoTime) {
        this.family = family;
        this.backend = backend;
        this.observers = observers;
        this.health = health;
        this.metrics = metrics.family(family);
        this.nextAttempt = new Deadline(nanoTime);
        this.nextFullSync = new Deadline(nanoTime);
    }

    IpFamily family() {
        return family;
    }

    void setPolicy(NodePolicy wanted) {
        mustReconcile |= !wanted.equals(policy);
        policy = wanted;
    }

    void replan(Set<ObjectName> dirty, ClusterState cluster, Vantage wanted) {
        dirty.forEach(name -> declare(cluster.plan(name, wanted)));
        if (vantage != null && !wanted.equals(vantage)) {
            cluster.serviceNames().forEach(name -> declare(cluster.plan(name, wanted)));
        }
        vantage = wanted;
    }

    void noteTrigger(Instant triggered) {
        metrics.triggered(triggered);
    }

    /** Writes what is outstanding, and says whether the backend was called. */
    boolean sync() {
        if (!mustReconcile && unapplied.isEmpty()) {
            health.settled(family);
            metrics.settled();
            return false;
        }
        if (!nextAttempt.isDue()) {
            return false;
        }
        long start = System.nanoTime();
        boolean full = mustReconcile;
        metrics.starting();
        try {
            SyncObserver.Applied applied = write(full);
            unapplied = new LinkedHashMap<>(); // Clearing would cost the size that the map once had, each time.
            observers.forEach(observer -> observer.applied(applied));
            succeeded(applied, Duration.ofNanos(System.nanoTime() - start));
        } catch (IOException e) {
            failed(e, full, Duration.ofNanos(System.nanoTime() - start));
        }
        return true;
    }

    /** How long until {@link #sync} has work that no event will announce, if it has any. */
    Optional<Duration> untilNextAttempt() {
        return mustReconcile ? Optional.of(nextAttempt.remaining()) : Optional.empty();
    }

    void tend() {
        try {
            mustReconcile = mustReconcile || backend.tend();
        } catch (IOException e) {
            log.warn("Reading the {} state back, after: {}", family, e.getMessage());
            mustReconcile = true;
        }
    }

    void checkForDrift() {
        if (mustReconcile || nextFullSync.isDue()) {
            mustReconcile = true;
            return;
        }
        try {
            backend.findDrift().ifPresent(drift -> {
                log.warn("Restoring the {} rules: {}", family, drift);
                mustReconcile = true;
            });
        } catch (IOException e) {
            log.warn("Cannot check the {} rules: {}", family, e.getMessage());
        }
    }

    private void declare(ServicePlan plan) {
        ServicePlan stored = plan.isNone() ? desired.remove(plan.name()) : desired.put(plan.name(), plan);
        ServicePlan before = stored != null ? stored : ServicePlan.none(plan.name());
        if (!before.equals(plan)) {
            unapplied.merge(
                    plan.name(),
                    new PlanChange(before, plan),
                    (first, next) -> new PlanChange(first.before(), next.after()));
        }
    }

    private SyncObserver.Applied write(boolean full) throws IOException {
        NodePolicy current = requireNonNull(policy);
        List<PlanChange> changes = new ArrayList<>(unapplied.values());
        if (full) {
            desired.values().stream()
                    .filter(plan -> !unapplied.containsKey(plan.name()))
                    .forEach(plan -> changes.add(new PlanChange(plan, plan)));
        }
        observers.forEach(observer -> observer.applying(changes));
        if (full) {
            return new SyncObserver.Applied(current, changes, true, backend.reconcile(current, desired.values()));
        }
        backend.update(changes);
        return new SyncObserver.Applied(current, changes, false, Set.of());
    }

    private void succeeded(SyncObserver.Applied applied, Duration took) {
        if (applied.full()) {
            nextFullSync.setAfter(FULL_SYNC_PERIOD);
            log.info("Synced all {} {} Services in {} ms", desired.size(), family, took.toMillis());
        } else {
            log.debug(
                    "Synced {} changed {} Services in {} ms", applied.changes().size(), family, took.toMillis());
        }
        mustReconcile = false;
        failures = 0;
        metrics.succeeded(applied, took);
        health.updated(family);
    }

    private void failed(IOException cause, boolean full, Duration took) {
        Duration delay =
                Collections.min(List.of(FIRST_RETRY.multipliedBy(1L << Math.min(failures, 16)), LONGEST_RETRY));
        failures++;
        mustReconcile = true;
        nextAttempt.setAfter(delay);
        health.queued(family);
        metrics.failed(full, took);
        // The 1st, 2nd, 4th and 8th failure, then one a minute: a lasting fault stays visible and floods nothing.
        if (failures <= 8 ? Integer.bitCount(failures) == 1 : failures % 12 == 0) {
            log.error(
                    "{} sync failed ({} in a row), next try in {} ms: {}",
                    family,
                    failures,
                    delay.toMillis(),
                    cause.getMessage());
        }
    }
}
