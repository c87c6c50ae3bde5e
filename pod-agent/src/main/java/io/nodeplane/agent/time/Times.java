package io.nodeplane.agent.time;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/** Small helpers for times and durations. */
public final class Times {

    private Times() {}

    public static Duration min(Duration a, Duration b) {
        return a.compareTo(b) <= 0 ? a : b;
    }

    public static Duration max(Duration a, Duration b) {
        return a.compareTo(b) >= 0 ? a : b;
    }

    /** Formats a time as the API does, in whole seconds. */
    public static String stamp(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS).toString();
    }

    /** Parses an API time. A missing one is the epoch. */
    public static Instant parse(@Nullable String stamp) {
        return stamp == null ? Instant.EPOCH : Instant.parse(stamp);
    }
}
