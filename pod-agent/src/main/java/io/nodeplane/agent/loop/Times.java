package io.nodeplane.agent.loop;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/** Small sums on times and durations. */
public final class Times {
    private static final Duration FIRST_BACK_OFF = Duration.ofSeconds(10);
    private static final Duration LONGEST_BACK_OFF = Duration.ofMinutes(5);

    private Times() {}

    public static Duration min(Duration a, Duration b) {
        return a.compareTo(b) <= 0 ? a : b;
    }

    public static Duration max(Duration a, Duration b) {
        return a.compareTo(b) >= 0 ? a : b;
    }

    /** The kubelet's pause after so many failures in a row: none after none, then 10 s, doubling to 5 minutes. */
    public static Duration backOff(int failures) {
        return failures <= 0
                ? Duration.ZERO
                : min(FIRST_BACK_OFF.multipliedBy(1L << Math.min(failures - 1, 10)), LONGEST_BACK_OFF);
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
