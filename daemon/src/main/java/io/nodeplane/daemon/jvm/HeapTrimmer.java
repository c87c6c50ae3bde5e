package io.nodeplane.daemon.jvm;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;

/**
 * Keeps the heap near what is live.
 *
 * <p>The serial collector grows its old generation rather than collect it, up to the heap's limit, and shrinks it only
 * in a full collection. That suits a start, but afterwards someone has to ask for one.
 */
public final class HeapTrimmer {
    private static final Duration PERIOD = Duration.ofSeconds(2);
    private static final long MEBIBYTE = 1 << 20;

    /** A period with less allocation than this counts as quiet, and is a good time for a stop-the-world collection. */
    private static final long QUIET = 2 * MEBIBYTE;

    private static final long GROWTH_WHEN_QUIET = 2 * MEBIBYTE;
    private static final long LEAST_GROWTH_WHEN_BUSY = 16 * MEBIBYTE;
    private static final long GROWTH_AT_START = 96 * MEBIBYTE;

    /** Collections may take at most 1/{@code REST_FACTOR} of the time. */
    private static final int PAUSE_FACTOR = 30;

    private HeapTrimmer() {}

    /** Trims until interrupted. */
    public static void run() throws InterruptedException {
        long trimmedSize = 0;
        boolean trimmedWhenQuiet = false;
        while (true) {
            Thread.sleep(PERIOD.dividedBy(2));
            long allocatedBefore = allocated();
            Thread.sleep(PERIOD.dividedBy(2));
            boolean quiet = allocated() - allocatedBefore < QUIET;
            long growth = Runtime.getRuntime().totalMemory() - trimmedSize;
            long tolerated = trimmedSize == 0 ? GROWTH_AT_START : Math.max(trimmedSize / 2, LEAST_GROWTH_WHEN_BUSY);
            if (growth > tolerated || (quiet && (growth > GROWTH_WHEN_QUIET || !trimmedWhenQuiet))) {
                long start = System.nanoTime();
                System.gc();
                trimmedSize = Runtime.getRuntime().totalMemory();
                trimmedWhenQuiet = quiet;
                Thread.sleep(Duration.ofNanos(System.nanoTime() - start).multipliedBy(PAUSE_FACTOR));
            }
        }
    }

    public static long allocated() {
        return ((ThreadMXBean) ManagementFactory.getThreadMXBean()).getTotalThreadAllocatedBytes();
    }
}
