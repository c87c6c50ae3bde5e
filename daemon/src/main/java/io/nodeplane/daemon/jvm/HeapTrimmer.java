package io.nodeplane.daemon.jvm;

import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.ThreadMXBean;
import com.sun.management.VMOption;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;

/**
 * Keeps the heap near what is live.
 *
 * <p>The serial collector grows its old generation rather than collect it, up to the heap's limit, and shrinks it only
 * in a full collection. That suits a start, but afterwards someone has to ask for one.
 */
public final class HeapTrimmer {
    private static final Duration PERIOD = Duration.ofSeconds(2);
    private static final Duration GLANCE = Duration.ofMillis(100);
    private static final long MEBIBYTE = 1 << 20;

    /** A period with less allocation than this counts as quiet, and is a good time for a stop-the-world collection. */
    private static final long QUIET = 2 * MEBIBYTE;

    private static final long GROWTH_WHEN_QUIET = 2 * MEBIBYTE;
    private static final long LEAST_GROWTH_WHEN_BUSY = 16 * MEBIBYTE;
    private static final long GROWTH_AT_START =
            Math.clamp(Runtime.getRuntime().maxMemory() / 4, 96 * MEBIBYTE, 384 * MEBIBYTE);

    private static final int FREE_PERCENT_AT_START = 94;

    /** Collections may take at most 1/{@code PAUSE_FACTOR} of the time. */
    private static final int PAUSE_FACTOR = 30;

    private HeapTrimmer() {}

    /** Trims until interrupted. */
    public static void run() throws InterruptedException {
        makeRoomForTheStart();
        long trimmedSize = 0;
        boolean settled = false;
        while (true) {
            Thread.sleep(PERIOD.dividedBy(2));
            long allocatedBefore = allocated();
            Thread.sleep(PERIOD.dividedBy(2));
            boolean quiet = allocated() - allocatedBefore < QUIET;
            long growth = Runtime.getRuntime().totalMemory() - trimmedSize;
            long tolerated = trimmedSize == 0 ? GROWTH_AT_START : Math.max(trimmedSize / 2, LEAST_GROWTH_WHEN_BUSY);
            if (growth > tolerated || (quiet && (growth > GROWTH_WHEN_QUIET || !settled) && !isAtWork())) {
                long sizeBefore = Runtime.getRuntime().totalMemory();
                long start = System.nanoTime();
                System.gc();
                trimmedSize = Runtime.getRuntime().totalMemory();
                // A large sync is quiet while it waits for a tool, and still holds all that it is writing.
                settled = quiet && sizeBefore - trimmedSize < LEAST_GROWTH_WHEN_BUSY;

                Thread.sleep(Duration.ofNanos(System.nanoTime() - start).multipliedBy(PAUSE_FACTOR));
            }
        }
    }

    public static long allocated() {
        return ((ThreadMXBean) ManagementFactory.getThreadMXBean()).getTotalThreadAllocatedBytes();
    }

    /** A large commit allocates nothing, and keeps a thread busy in the kernel for seconds. */
    private static boolean isAtWork() throws InterruptedException {
        long before = CpuClock.nanos();
        Thread.sleep(GLANCE);
        return CpuClock.nanos() - before > GLANCE.toNanos() / 2;
    }

    /**
     * The young generation grows only in a full collection, and a small one would be collected hundreds of times while
     * the lists arrive. {@code -Xms} would make the room too, but it could never be given back.
     */
    private static void makeRoomForTheStart() {
        HotSpotDiagnosticMXBean jvm = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        // In this order, and back in the reverse, as the minimum may never exceed the maximum.
        List<VMOption> usual = List.of(jvm.getVMOption("MaxHeapFreeRatio"), jvm.getVMOption("MinHeapFreeRatio"));
        usual.stream()
                .filter(option -> Integer.parseInt(option.getValue()) < FREE_PERCENT_AT_START)
                .forEach(option -> jvm.setVMOption(option.getName(), Integer.toString(FREE_PERCENT_AT_START)));
        System.gc();
        usual.reversed().forEach(option -> jvm.setVMOption(option.getName(), option.getValue()));
    }
}
