package io.nodeplane.core.sync;

import java.time.Duration;

/**
 * Spaces syncs out.
 *
 * <p>A lone change applies at once. Changes that arrive during a sync, or right after one, show that more are likely, so
 * the next sync waits as long as the last one took: a storm then costs at most half a core, in ever larger batches.
 */
final class Debounce {
    /** Where a sync takes less, waking up for each change would cost more than the changes do. */
    static final Duration SHORTEST_PAUSE = Duration.ofMillis(5);

    /** A start-up sync can take many seconds, which says nothing about the next one. */
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);

    private Debounce() {}

    static Duration pauseAfter(Duration lastSync, boolean moreAreLikely, Duration minSyncPeriod) {
        long nanos =
                moreAreLikely ? Math.clamp(lastSync.toNanos(), SHORTEST_PAUSE.toNanos(), LONGEST_PAUSE.toNanos()) : 0;
        return Duration.ofNanos(Math.max(nanos, minSyncPeriod.toNanos()));
    }
}
