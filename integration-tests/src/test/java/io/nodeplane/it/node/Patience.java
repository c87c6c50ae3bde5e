package io.nodeplane.it.node;

import io.nodeplane.lab.Wait;
import java.time.Duration;
import java.time.Instant;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** How the node tests wait. */
final class Patience {
    /** Long, as the real kubelet does some things only once a minute. */
    static final Duration LIMIT =
            Duration.ofSeconds(Long.parseLong(System.getenv().getOrDefault("LAB_PATIENCE", "100")));

    private Patience() {}

    static void eventually(ThrowingRunnable assertion) {
        eventually(LIMIT, assertion);
    }

    static void eventually(Duration limit, ThrowingRunnable assertion) {
        Awaitility.await()
                .dontCatchUncaughtExceptions()
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                // Some assertions start a process, and many tests share few processors.
                .pollInterval((count, _) -> Duration.ofMillis(Math.min(50L * count, 500)))
                .atMost(limit)
                .untilAsserted(assertion);
    }

    /** For what must not happen: fails as soon as the assertion does. */
    static void throughout(Duration time, Runnable assertion) {
        Instant end = Instant.now().plus(time);
        do {
            assertion.run();
            Wait.pause(Duration.ofMillis(250));
        } while (Instant.now().isBefore(end));
    }
}
