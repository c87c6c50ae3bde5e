package io.nodeplane.lab;

import java.time.Duration;

/** How long the proxy may take to repair a flush, in every mode, test and soak. */
public final class RepairDeadline {
    /** What the README says. */
    public static final Duration PROMISE = Duration.ofSeconds(5);

    /** For a machine that is busy with something else. */
    private static final Duration SLACK = Duration.ofSeconds(3);

    public static final Duration WITH_SLACK = PROMISE.plus(SLACK);

    private RepairDeadline() {}
}
