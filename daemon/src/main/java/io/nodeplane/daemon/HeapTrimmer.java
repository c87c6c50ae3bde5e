package io.nodeplane.daemon;

import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;

/**
 * Gives memory back once a burst of work is over.
 *
 * <p>The JVM shrinks its heap only in a full collection, and an idle process never has one. The launcher lets the heap
 * grow in large steps, which keeps a start fast. Here it is cut back to what is live.
 */
final class HeapTrimmer {
    private static final Duration PERIOD = Duration.ofSeconds(2);
    private static final long QUIET_BYTES = 2 << 20;
    private static final long WORTH_TRIMMING_BYTES = 2 << 20;

    /** A collection stops every thread, so it may take one part in this many of the time. */
    private static final int REST_FACTOR = 100;

    private final HotSpotDiagnosticMXBean jvm = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
    private final ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

    /** Trims until interrupted. */
    void run() throws InterruptedException {
        long trimmedSize = 0;
        while (true) {
            long allocatedBefore = threads.getTotalThreadAllocatedBytes();
            Thread.sleep(PERIOD);
            boolean quiet = threads.getTotalThreadAllocatedBytes() - allocatedBefore < QUIET_BYTES;
            if (quiet && Runtime.getRuntime().totalMemory() > trimmedSize + WORTH_TRIMMING_BYTES) {
                long start = System.nanoTime();
                trim();
                trimmedSize = Runtime.getRuntime().totalMemory();
                Thread.sleep(Duration.ofNanos(System.nanoTime() - start).multipliedBy(REST_FACTOR));
            }
        }
    }

    void trim() {
        String least = jvm.getVMOption("MinHeapFreeRatio").getValue();
        String most = jvm.getVMOption("MaxHeapFreeRatio").getValue();
        // The least may never exceed the most, hence the order.
        jvm.setVMOption("MinHeapFreeRatio", "0");
        jvm.setVMOption("MaxHeapFreeRatio", "20");
        System.gc();
        jvm.setVMOption("MaxHeapFreeRatio", most);
        jvm.setVMOption("MinHeapFreeRatio", least);
    }
}
