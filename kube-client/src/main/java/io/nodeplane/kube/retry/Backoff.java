package io.nodeplane.kube.retry;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** A delay that doubles with each failure in a row, up to a limit. */
public record Backoff(Duration first, Duration longest) {
    /** Enough to reach any limit that we use from a millisecond, and far from an overflow. */
    private static final int MOST_DOUBLINGS = 30;

    /** Zero if nothing has failed. */
    public Duration after(int failures) {
        if (failures <= 0) {
            return Duration.ZERO;
        }
        Duration doubled = first.multipliedBy(1L << Math.min(failures - 1, MOST_DOUBLINGS));
        return doubled.compareTo(longest) < 0 ? doubled : longest;
    }

    /** Between one and two times as long, so that the nodes of a cluster do not all retry at once. */
    public Duration jitteredAfter(int failures) {
        return Duration.ofNanos(
                (long) (after(failures).toNanos() * ThreadLocalRandom.current().nextDouble(1, 2)));
    }
}
