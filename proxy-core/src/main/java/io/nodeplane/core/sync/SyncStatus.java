package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ServicePlan;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The outcome of one family's syncs, logged and kept for queries. Any thread may read it. */
public final class SyncStatus {
    private static final Logger log = LoggerFactory.getLogger(SyncStatus.class);
    private static final int REPAIRS_KEPT = 10;

    public record Sync(Instant time, long milliseconds) {}

    public record Repair(Instant time, long milliseconds, String cause) {}

    public record Failure(Instant since, int inARow, String cause) {}

    public record SetAside(String service, Instant since, String reason) {}

    /**
     * A snapshot of the sync status.
     *
     * @param endpoints those that a Cluster policy would choose, summed over the ports
     * @param failure null unless the last attempt failed
     * @param recentRepairs the newest first
     */
    public record Report(
            String family,
            @Nullable Sync lastSync,
            int services,
            int ports,
            int endpoints,
            @Nullable Failure failure,
            List<SetAside> setAside,
            long repairs,
            List<Repair> recentRepairs) {
        public Optional<String> failureAsProblem() {
            return Optional.ofNullable(failure).map(last -> family + " syncs are failing: " + last.cause());
        }
    }

    private final IpFamily family;
    private final Map<ObjectName, SetAside> setAside = new TreeMap<>();
    private final Deque<Repair> recentRepairs = new ArrayDeque<>();
    private @Nullable Sync lastSync;
    private @Nullable Failure failure;
    private int services;
    private int ports;
    private int endpoints;
    private long repairs;

    SyncStatus(IpFamily family) {
        this.family = family;
    }

    synchronized Report report() {
        return new Report(
                family.toString(),
                lastSync,
                services,
                ports,
                endpoints,
                failure,
                List.copyOf(setAside.values()),
                repairs,
                List.copyOf(recentRepairs));
    }

    /** Logs outside the lock, here and below, so that a reader is answered even while stderr blocks. */
    void synced(SyncObserver.Applied applied, Duration took, Optional<String> drift) {
        int inAll = noteSync(applied.changes(), took.toMillis(), drift);
        if (drift.isPresent()) {
            log.warn("Repaired the {} rules in {} ms: {}", family, took.toMillis(), drift.get());
        } else if (applied.full()) {
            log.info("Synced all {} {} Services in {} ms", inAll, family, took.toMillis());
        } else {
            log.debug(
                    "Synced {} changed {} Services in {} ms", applied.changes().size(), family, took.toMillis());
        }
    }

    void failed(IOException cause, int inARow, Duration untilRetry) {
        synchronized (this) {
            failure =
                    new Failure(failure == null ? now() : failure.since(), inARow, String.valueOf(cause.getMessage()));
        }
        // The 1st, 2nd, 4th and 8th failure, then one a minute: a lasting fault stays visible and floods nothing.
        if (inARow <= 8 ? Integer.bitCount(inARow) == 1 : inARow % 12 == 0) {
            log.error(
                    "{} sync failed ({} in a row), next try in {} ms: {}",
                    family,
                    inARow,
                    untilRetry.toMillis(),
                    cause.getMessage());
        }
    }

    /** An undecided refusal says nothing new of a Service that is set aside already. */
    synchronized void setAside(ObjectName service, PlanRejection refusal) {
        SetAside known = setAside.get(service);
        String reason = switch (refusal) {
            case PlanRejection.Certain(String why) -> why;
            case PlanRejection.TooSlow(String why) -> why;
            case PlanRejection.Undecided() ->
                known == null ? "it is not yet told apart from one that the kernel refuses" : known.reason();
        };
        setAside.put(service, new SetAside(service.toString(), known == null ? now() : known.since(), reason));
    }

    synchronized void released(ObjectName service) {
        setAside.remove(service);
    }

    /** Returns how many Services there are now. */
    private synchronized int noteSync(List<PlanChange> changes, long milliseconds, Optional<String> drift) {
        for (PlanChange change : changes) {
            count(change.before(), -1);
            count(change.after(), 1);
        }
        lastSync = new Sync(now(), milliseconds);
        failure = null;
        if (drift.isPresent()) {
            repairs++;
            recentRepairs.addFirst(new Repair(now(), milliseconds, drift.get()));
            if (recentRepairs.size() > REPAIRS_KEPT) {
                recentRepairs.removeLast();
            }
        }
        return services;
    }

    private void count(ServicePlan plan, int sign) {
        services += plan.isNone() ? 0 : sign;
        ports += sign * plan.ports().size();
        for (PortPlan port : plan.ports()) {
            endpoints += sign * port.cluster().destinations().size();
        }
    }

    private static Instant now() {
        return Instant.now().truncatedTo(ChronoUnit.MILLIS);
    }
}
