package io.nodeplane.lab;

import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Polls for a condition. */
public final class Wait {
    private Wait() {}

    public static void until(Supplier<String> what, Duration longest, BooleanSupplier condition) {
        if (!atMost(longest, condition)) {
            throw new IllegalStateException("waited " + longest.toSeconds() + " s for " + what.get());
        }
    }

    /** Says whether the condition came to hold. */
    public static boolean atMost(Duration longest, BooleanSupplier condition) {
        long deadline = System.nanoTime() + longest.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                return false;
            }
            pause(Duration.ofMillis(50));
        }
        return true;
    }

    public static void pause(Duration time) {
        try {
            Thread.sleep(time);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
