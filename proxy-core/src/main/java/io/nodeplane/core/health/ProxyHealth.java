package io.nodeplane.core.health;

import io.nodeplane.core.net.IpFamily;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;

/**
 * A family is unhealthy once a change has waited too long to reach the kernel. It is unhealthy much sooner if its
 * rules are known to be broken and an attempt to repair them has failed.
 *
 * <p>With nothing waiting it is healthy, even when the API server is away: otherwise one outage of the control plane
 * would make load balancers drop every node at once.
 */
public final class ProxyHealth {
    record FamilyReport(Instant lastUpdated, boolean healthy) {}

    record Report(Map<IpFamily, FamilyReport> families, boolean nodeEligible) {
        boolean healthy() {
            return families.values().stream().allMatch(FamilyReport::healthy);
        }
    }

    /** How Go prints a time that was never set. */
    static final Instant NEVER = Instant.parse("0001-01-01T00:00:00Z");

    /** Twice the time that a repair is allowed to take. */
    private static final Duration PATIENCE_FOR_A_REPAIR = Duration.ofSeconds(10);

    private final Duration patience;
    private final LongSupplier nanoTime;
    private final Map<IpFamily, Instant> lastUpdated = new EnumMap<>(IpFamily.class);
    private final Map<IpFamily, Long> waitingSince = new EnumMap<>(IpFamily.class);
    private final Set<IpFamily> broken = EnumSet.noneOf(IpFamily.class);
    private boolean nodeEligible = true;
    private boolean standingBy;

    public ProxyHealth(Set<IpFamily> families, Duration patience, LongSupplier nanoTime) {
        this.patience = patience;
        this.nanoTime = nanoTime;
        families.forEach(family -> lastUpdated.put(family, NEVER));
    }

    /** A change has arrived, and may concern any family. */
    public synchronized void queued() {
        lastUpdated.keySet().forEach(this::queued);
    }

    public synchronized void queued(IpFamily family) {
        waitingSince.putIfAbsent(family, nanoTime.getAsLong());
    }

    public synchronized void repairFailed(IpFamily family) {
        broken.add(family);
    }

    /** Records that the queued changes needed no write. */
    public synchronized void settled(IpFamily family) {
        waitingSince.remove(family);
        broken.remove(family);
    }

    public synchronized void updated(IpFamily family) {
        settled(family);
        lastUpdated.put(family, Instant.now());
    }

    public synchronized void setNodeEligible(boolean eligible) {
        nodeEligible = eligible;
    }

    public synchronized void setStandingBy(boolean prepared) {
        standingBy = prepared;
    }

    /** Whether every family has had its first full sync. */
    public synchronized boolean isReady() {
        return !lastUpdated.containsValue(NEVER);
    }

    /** Whether a rolling update may go on: we are ready, or prepared to take over from the proxy that still runs. */
    public synchronized boolean isReadyOrStandingBy() {
        return standingBy || isReady();
    }

    public boolean isLive() {
        return report().healthy();
    }

    synchronized Report report() {
        Map<IpFamily, FamilyReport> families = new EnumMap<>(IpFamily.class);
        lastUpdated.forEach((family, time) -> {
            Long since = waitingSince.get(family);
            Duration longest =
                    broken.contains(family) ? Collections.min(List.of(patience, PATIENCE_FOR_A_REPAIR)) : patience;
            families.put(
                    family, new FamilyReport(time, since == null || nanoTime.getAsLong() - since < longest.toNanos()));
        });
        return new Report(families, nodeEligible);
    }
}
