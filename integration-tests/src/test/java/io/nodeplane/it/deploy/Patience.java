package io.nodeplane.it.deploy;

import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** How these tests wait. */
final class Patience {
    /** A rollout in a guest kernel takes minutes when the machine is busy. */
    static final Duration LIMIT =
            Duration.ofSeconds(Long.parseLong(System.getenv().getOrDefault("LAB_PATIENCE", "120")));

    private Patience() {}

    static void eventually(ThrowingRunnable assertion) {
        Awaitility.await()
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(500))
                .ignoreExceptionsInstanceOf(IllegalStateException.class)
                .atMost(LIMIT)
                .untilAsserted(assertion);
    }
}
