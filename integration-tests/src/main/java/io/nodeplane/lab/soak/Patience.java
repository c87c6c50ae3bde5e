package io.nodeplane.lab.soak;

import io.nodeplane.lab.Wait;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Waits for what must come, and ends the run if it does not. */
final class Patience {
    /** Longer than any of the proxy's back-offs, so only what is lost for good runs it out. */
    static final Duration LONGEST = Duration.ofMinutes(2);

    /** For a connection that is expected to fail and will be tried again. */
    static final Duration PROBE = Duration.ofMillis(200);

    private Patience() {}

    /** Returns how long it took. Each miss adds a rest as long as the look, which leaves the CPU to the proxy. */
    static Duration await(String what, BooleanSupplier condition) {
        long start = System.nanoTime();
        Wait.until(() -> what, LONGEST, () -> {
            long look = System.nanoTime();
            boolean holds = condition.getAsBoolean();
            if (!holds) {
                Wait.pause(Collections.min(List.of(since(look), PROBE)));
            }
            return holds;
        });
        return since(start);
    }

    static Duration since(long nanoTime) {
        return Duration.ofNanos(System.nanoTime() - nanoTime);
    }
}
