package io.nodeplane.core.sync;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * Spaces syncs out.
 *
 * <p>A lone change applies at once. Changes that arrive during a sync show that more are likely, so the next sync
 * waits as long as the last one took: a storm then costs at most half a core, in ever larger batches.
 */
final class Debounce {
    /** A start-up sync can take many seconds, which says nothing about the next one. */
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);

    private Debounce() {}

    static Duration pauseAfter(Duration lastSync, boolean changesArrivedMeanwhile, Duration minSyncPeriod) {
        Duration pause = changesArrivedMeanwhile ? Collections.min(List.of(lastSync, LONGEST_PAUSE)) : Duration.ZERO;
        return Collections.max(List.of(pause, minSyncPeriod));
    }
}
