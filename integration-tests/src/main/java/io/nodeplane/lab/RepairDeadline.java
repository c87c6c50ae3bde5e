package io.nodeplane.lab;

import java.time.Duration;

/** How long the proxy may take to repair a flush, in every mode, test and soak. */
public final class RepairDeadline {
    /** What the README says. */
    public static final Duration PROMISE = Duration.ofSeconds(5);

    /** For a machine that is busy with something else. */
    private static final Duration SLACK = Duration.ofSeconds(3);

    public static final Duration WITH_SLACK = PROMISE.plus(SLACK);

    /**
     * Legacy tools need about 20 processes to read around rules that they cannot decode. A real kernel starts them all
     * in a moment, and is held to the usual deadline. The guest kernel can take half a second for each.
     */
    public static final Duration AMID_FOREIGN_RULES =
            System.getenv("LAB_GUEST") == null ? WITH_SLACK : Duration.ofSeconds(30);

    private RepairDeadline() {}
}
