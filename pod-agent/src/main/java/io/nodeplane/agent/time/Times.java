package io.nodeplane.agent.time;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/** Small sums on times and durations. */
public final class Times {

    private Times() {}

    public static Duration min(Duration a, Duration b) {
        return a.compareTo(b) <= 0 ? a : b;
    }

    public static Duration max(Duration a, Duration b) {
        return a.compareTo(b) >= 0 ? a : b;
    }

    /** As the API writes times, in whole seconds. */
    public static String stamp(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS).toString();
    }

    /** The epoch, if the API has no time. */
    public static Instant parse(@Nullable String stamp) {
        return stamp == null ? Instant.EPOCH : Instant.parse(stamp);
    }
}
