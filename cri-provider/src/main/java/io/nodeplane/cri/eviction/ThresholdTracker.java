package io.nodeplane.cri.eviction;

import static java.util.Comparator.comparing;

import io.nodeplane.agent.config.EvictionSignal;
import io.nodeplane.agent.config.Threshold;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Which thresholds are missed, and since when. It is told the time and the levels, and measures nothing. */
final class ThresholdTracker {
    /** How much there is of a signal. */
    record Level(long available, long capacity) {}

    /** A threshold that calls for action. */
    record Shortage(Threshold threshold, Level level) {}

    private final List<Threshold> thresholds;
    private final Duration linger;
    private final Map<Threshold, Instant> missedSince = new HashMap<>();
    private final Set<Threshold> reclaiming = new HashSet<>();
    private final Map<EvictionSignal.Pressure, Instant> lastSeen = new EnumMap<>(EvictionSignal.Pressure.class);

    ThresholdTracker(List<Threshold> thresholds, Duration linger) {
        this.thresholds = thresholds;
        this.linger = linger;
    }

    /** Returns the shortages that have outlasted their grace period: memory first, and hard thresholds before soft. */
    List<Shortage> update(Map<EvictionSignal, Level> levels, Instant now) {
        List<Shortage> due = new ArrayList<>();
        for (Threshold threshold : thresholds) {
            Level level = levels.get(threshold.signal());
            if (level == null || level.capacity() == 0) {
                continue;
            }
            long least = threshold.least().of(level.capacity());
            long goal = least + threshold.reclaim().of(level.capacity());
            if (level.available() >= (reclaiming.contains(threshold) ? goal : least)) {
                missedSince.remove(threshold);
                reclaiming.remove(threshold);
                continue;
            }
            Instant since = missedSince.computeIfAbsent(threshold, _ -> now);
            lastSeen.put(threshold.signal().pressure(), now);
            if (!since.plus(threshold.grace().orElse(Duration.ZERO)).isAfter(now)) {
                reclaiming.add(threshold);
                due.add(new Shortage(threshold, level));
            }
        }
        due.sort(comparing((Shortage each) -> each.threshold().signal().pressure())
                .thenComparing(each -> !each.threshold().isHard()));
        return due;
    }

    /** A condition lingers, so that the scheduler does not see it flap. */
    Set<EvictionSignal.Pressure> pressures(Instant now) {
        lastSeen.values().removeIf(seen -> seen.plus(linger).isBefore(now));
        return Collections.unmodifiableSet(new TreeSet<>(lastSeen.keySet()));
    }
}
