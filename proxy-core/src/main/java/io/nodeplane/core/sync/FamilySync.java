package io.nodeplane.core.sync;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.NodeTopology;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.time.Deadline;
import io.nodeplane.kube.retry.Backoff;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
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
 * kept, so the next attempt reads it back, once it has set aside any Service that was the cause.
 */
public final class FamilySync {
    private static final Logger log = LoggerFactory.getLogger(FamilySync.class);
    private static final Backoff RETRIES = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(5));
    private static final Duration WORK_PERIOD = Duration.ofSeconds(1);

    /** A periodic full sync picks up what no audit reads: sysctls, and newly loaded modules. */
    private static final Duration FULL_SYNC_PERIOD = Duration.ofHours(1);

    private final IpFamily family;
    private final Dataplane dataplane;
    private final List<ModeExit> otherModes;
    private final List<SyncObserver> observers;
    private final ProxyHealth health;
    private final SyncMetrics.Family metrics;
    private final SyncStatus syncStatus;
    private final Auditor auditor;
    private final Quarantine quarantine;
    private final Deadline nextAttempt;
    private final Deadline nextPeriodicWork;
    private final Deadline nextFullSync;
    private final LongSupplier nanoTime;
    private final Map<ObjectName, ServicePlan> desired = new HashMap<>();
    private Map<ObjectName, PlanChange> unapplied = new LinkedHashMap<>();
    private @Nullable NodeTopology topology;
    private @Nullable NodePolicy policy;
    private Optional<String> drift = Optional.empty();
    private boolean mustReconcile = true;
    private boolean kernelIsOurs;
    private int failures;

    /** Present from the first {@link #standBy} until the first write. */
    private Optional<StandbyPlans> standby = Optional.empty();

    private boolean prepared;

    /** Whether the last full sync took another nodeplane's rules on trust. That one may have set Services aside. */
    private boolean onTrust;

    public FamilySync(
            IpFamily family,
            Dataplane dataplane,
            List<ModeExit> otherModes,
            List<SyncObserver> observers,
            SyncContext context) {
        this.family = family;
        this.nanoTime = context.nanoTime();
        this.dataplane = dataplane;
        this.otherModes = otherModes;
        this.observers = observers;
        this.health = context.health();
        this.metrics = context.metrics().family(family);
        this.auditor = new Auditor(family, dataplane.drift(), context);
        this.syncStatus = new SyncStatus(family);
        this.quarantine = new Quarantine(family, dataplane.validator(), syncStatus, context);
        this.nextAttempt = new Deadline(context.nanoTime());
        this.nextPeriodicWork = new Deadline(context.nanoTime());
        this.nextFullSync = new Deadline(context.nanoTime());
    }

    IpFamily family() {
        return family;
    }

    RuleInspector inspector() {
        return dataplane.inspector();
    }

    SyncStatus syncStatus() {
        return syncStatus;
    }

    void setPolicy(NodePolicy wanted) {
        mustReconcile |= !wanted.equals(policy);
        policy = wanted;
    }

    void replan(Set<ObjectName> dirty, ClusterState cluster, NodeTopology wanted) {
        dirty.forEach(name -> declare(quarantine.admit(cluster.plan(name, wanted))));
        if (topology != null && !wanted.equals(topology)) {
            cluster.serviceNames().forEach(name -> declare(quarantine.admit(cluster.plan(name, wanted))));
        }
        topology = wanted;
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
            unapplied = new LinkedHashMap<>(); // clear() costs as much as the map's largest size, each time.
            observers.forEach(observer -> observer.applied(applied));
            succeeded(applied, Duration.ofNanos(System.nanoTime() - start));
        } catch (IOException e) {
            failed(e, full, Duration.ofNanos(System.nanoTime() - start));
        }
        return true;
    }

    /**
     * In place of {@link #sync}, while another nodeplane writes. Returns whether we are prepared to take over.
     *
     * @param announce whether the observers are to hear of what has changed
     */
    boolean standBy(boolean announce) {
        StandbyPlans plans = standby.orElseGet(() -> new StandbyPlans(nanoTime));
        standby = Optional.of(plans);
        if (announce) {
            announce(plans);
        }
        health.settled(family);
        Optional<List<ServicePlan>> written = plans.written(desired.values());
        try {
            if (written.isPresent()) {
                if (written.get().stream()
                        .allMatch(plan ->
                                dataplane.validator().limitExceededBy(plan).isEmpty())) {
                    dataplane.backend().standBy(requireNonNull(policy), written.get());
                }
                prepared = true;
            }
        } catch (IOException e) {
            log.warn("Cannot prepare to take the {} rules over, will retry: {}", family, e.getMessage());
        }
        return prepared;
    }

    void readAhead() {
        try {
            dataplane.backend().readAhead();
        } catch (IOException e) {
            log.debug("The first sync will have to read the {} rules: {}", family, e.getMessage());
        }
    }

    /** Does the periodic work that is due. What it finds is written by the next {@link #sync}. */
    void runPeriodicWork() {
        if (mustReconcile) {
            return;
        }
        drift = auditor.poll();
        drift.ifPresent(_ -> health.queued(family));
        try {
            mustReconcile = drift.isPresent()
                    || nextFullSync.isDue()
                    || (nextPeriodicWork.renewIfDue(WORK_PERIOD) && runKernelsPeriodicWork());
        } catch (IOException e) {
            retryLater(e);
        }
        if (!mustReconcile) {
            quarantine.retry(requireNonNull(policy)).forEach(this::declare);
        }
    }

    /** How long until there is work that no event will announce. */
    Duration idleTime() {
        if (mustReconcile || !unapplied.isEmpty()) {
            return nextAttempt.remaining();
        }
        Duration poll = auditor.untilNextPoll();
        return Collections.min(List.of(poll, quarantine.untilRetry().orElse(poll)));
    }

    boolean isBehind() {
        return (mustReconcile || !unapplied.isEmpty()) && nextAttempt.isDue();
    }

    boolean isAboutToRepair() {
        return kernelIsOurs && mustReconcile && nextAttempt.isDue();
    }

    void startOver() {
        kernelIsOurs = false;
        mustReconcile = true;
        drift = Optional.empty();
    }

    private void declare(ServicePlan plan) {
        ServicePlan after = plan.isNone() ? ServicePlan.none(plan.name()) : plan;
        ServicePlan stored = plan.isNone() ? desired.remove(plan.name()) : desired.put(plan.name(), plan);
        ServicePlan before = stored != null ? stored : ServicePlan.none(plan.name());
        if (!before.equals(after)) {
            unapplied.merge(
                    plan.name(),
                    new PlanChange(before, after),
                    (first, next) -> new PlanChange(first.before(), next.after()));
        }
    }

    private SyncObserver.Applied write(boolean full) throws IOException {
        NodePolicy current = requireNonNull(policy);
        standby.filter(StandbyPlans::hasAnnounced).ifPresent(this::announce);
        quarantine.setAsideOversized(changes(false), !kernelIsOurs).forEach(this::declare);
        if (failures > 0) {
            quarantine.bisect(current, suspects(), !kernelIsOurs || onTrust).forEach(this::declare);
        }
        List<PlanChange> changes = changes(full);
        observers.forEach(observer -> observer.applying(changes));
        if (full) {
            return new SyncObserver.Applied(current, changes, true, reconcile(current));
        }
        dataplane.backend().update(changes);
        return new SyncObserver.Applied(current, changes, false, Set.of());
    }

    /**
     * Every mode switch works the same way: this mode takes the traffic, and then the other modes' state is removed.
     */
    private Set<IpPort> reconcile(NodePolicy current) throws IOException {
        boolean draining = false;
        for (ModeExit mode : otherModes) {
            draining |= mode.isDraining();
        }
        Set<IpPort> formerUdpFrontends = new HashSet<>(
                dataplane.backend().reconcile(draining ? current.whileAnotherModeDrains() : current, desired.values()));
        for (ModeExit mode : otherModes) {
            formerUdpFrontends.addAll(mode.replaced(!kernelIsOurs, draining));
        }
        return formerUdpFrontends;
    }

    /** Returns whether a full sync should follow. */
    private boolean runKernelsPeriodicWork() throws IOException {
        boolean wanted = dataplane.backend().runPeriodicWork();
        for (ModeExit mode : otherModes) {
            wanted |= mode.runPeriodicWork();
        }
        return wanted;
    }

    /** A plan that the kernel has accepted before is an unlikely cause, and probing all plans is slow. */
    private List<PlanChange> suspects() {
        List<PlanChange> changes = changes(failures > 2);
        return onTrust
                ? changes.stream()
                        .map(change ->
                                new PlanChange(ServicePlan.none(change.after().name()), change.after()))
                        .toList()
                : changes;
    }

    private void announce(StandbyPlans plans) {
        List<PlanChange> changes = plans.announce(desired);
        observers.forEach(observer -> observer.standingBy(requireNonNull(policy), changes));
    }

    private List<PlanChange> changes(boolean withUnchanged) {
        List<PlanChange> changes = new ArrayList<>(unapplied.values());
        if (withUnchanged) {
            desired.values().stream()
                    .filter(plan -> !unapplied.containsKey(plan.name()))
                    .forEach(plan -> changes.add(new PlanChange(plan, plan)));
        }
        return changes;
    }

    private void succeeded(SyncObserver.Applied applied, Duration took) {
        syncStatus.synced(applied, took, drift);
        drift.ifPresent(_ -> metrics.repaired());
        if (applied.full()) {
            auditor.reconciled(desired.size());
            nextFullSync.setAfter(FULL_SYNC_PERIOD);
            onTrust = standby.isPresent();
            standby = Optional.empty();
            if (onTrust) {
                auditor.auditNow();
            }
        }
        drift = Optional.empty();
        mustReconcile = false;
        kernelIsOurs = true;
        failures = 0;
        metrics.succeeded(applied, took);
        health.updated(family);
    }

    private void failed(IOException cause, boolean full, Duration took) {
        metrics.failed(full, took);
        if (!full) {
            drift = auditor.explainFailure();
        }
        retryLater(cause);
        drift.ifPresent(_ -> health.repairFailed(family));
    }

    private void retryLater(IOException cause) {
        Duration delay = RETRIES.after(++failures);
        mustReconcile = true;
        nextAttempt.setAfter(delay);
        health.queued(family);
        syncStatus.failed(cause, failures, delay);
    }
}
