package io.nodeplane.bench.compare;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * How long and how often a trial measures.
 *
 * @param cap after which a cold start is given up
 * @param settle from the launch to the reading of memory
 * @param rate changes a second in the stream
 * @param idle over which a node's idle CPU is taken
 */
record Method(Duration cap, Duration settle, int changes, int rate, Duration stream, Duration storm, Duration idle) {
    private static final Duration LEAST_CHANGE_CAP = Duration.ofMinutes(1);

    /** A short cap is meant to skip a slow start, not the changes after it. */
    Duration changeCap() {
        return Collections.max(List.of(cap, LEAST_CHANGE_CAP));
    }
}
