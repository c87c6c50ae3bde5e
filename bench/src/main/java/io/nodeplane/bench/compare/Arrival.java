package io.nodeplane.bench.compare;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * When a probe first succeeded.
 *
 * @param gapMillis since the last probe that failed, which is the most that probing can have added
 * @param capped none succeeded, and this is when the wait was given up
 */
record Arrival(double millis, double gapMillis, boolean capped) {
    private static final long CLOSEST_NANOS = 1_000_000;
    private static final long FURTHEST_NANOS = 200_000_000;

    /** Probes every millisecond at first. Later they thin out, but add at most 0.5% to the time. */
    static Arrival await(long since, Duration cap, BooleanSupplier probe) {
        long lastMiss = System.nanoTime();
        long cheapest = Long.MAX_VALUE;
        while (true) {
            long before = System.nanoTime();
            boolean arrived = probe.getAsBoolean();
            long now = System.nanoTime();
            if (arrived || now - since > cap.toNanos()) {
                return new Arrival((now - since) / 1e6, (now - lastMiss) / 1e6, !arrived);
            }
            lastMiss = before;
            cheapest = Math.min(cheapest, now - before);
            // Where a probe is dear, as in a guest with one CPU, probing gets a fifth of the time.
            LockSupport.parkNanos(
                    Math.clamp(Math.max((now - since) / 200, 4 * cheapest), CLOSEST_NANOS, FURTHEST_NANOS));
        }
    }
}
