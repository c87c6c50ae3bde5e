package io.nodeplane.agent.config;

import java.time.Duration;
import java.util.Optional;

/**
 * The least of a signal that must stay available.
 *
 * @param grace how long it may be missed before a pod is evicted; empty for a hard threshold
 * @param reclaim how much more must come free before it counts as met again
 */
public record Threshold(EvictionSignal signal, Level least, Optional<Duration> grace, Level reclaim) {
    /** An amount, or a share of the capacity. */
    public record Level(long amount, double share) {
        static final Level ZERO = new Level(0, 0);

        public long of(long capacity) {
            return amount + (long) (capacity * share);
        }
    }

    public boolean isHard() {
        return grace.isEmpty();
    }
}
