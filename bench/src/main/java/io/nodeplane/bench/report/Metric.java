package io.nodeplane.bench.report;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Locale;

/** What can be measured, and in which unit. */
public enum Metric {
    COLD_START("cold start", "s"),
    LIST("the API server's time to send both lists", "s"),
    KERNEL_LOAD("the sync thread's time in the kernel during the cold start", "s"),
    STOP("stop by SIGTERM", "s"),
    RESTART("restart until a change is applied", "s"),
    CHANGE("change to packet, median", "ms"),
    AFTER_WRITE("the API write's return to packet, median", "ms"),
    API_WRITE("the API write alone, median", "ms"),
    PROBE_GAP("gap before the probe that saw a change, median", "ms"),
    FLOOR("bare iptables-restore of one chain, median", "ms"),
    CHANGE_CPU("CPU per change, mean", "ms"),
    STREAM_P99("change to packet in a stream, p99", "ms"),
    STREAM_WRITE("the API write alone in that stream, p99", "ms"),
    STREAM_CPU("CPU in that stream", "% of a core"),
    COMMIT_FRESH("event to commit, one of a process's first 100 changes", "ms"),
    COMMIT_REPLACED("event to commit, an endpoint replaced", "ms"),
    COMMIT_SCALED("event to commit, a Service scaled", "ms"),
    COMMIT_ADDED("event to commit, a Service added", "ms"),
    COMMIT_LARGE("event to commit, one of 20,000 endpoints", "ms"),
    COMMIT_LARGE_LOCAL("the same with a node port and the Local policy", "ms"),
    COMMIT_LARGE_AFFINITY("the same with affinity too", "ms"),
    REPAIR_ELEMENT("repair of one element", "ms"),
    REPAIR_LISTING("the same when every set must be listed", "ms"),
    REPAIR_FLUSH("repair of a flushed ruleset", "ms"),
    STORM_P99("event to commit at 1,000 changes a second, p99", "ms"),
    STORM_CPU("CPU at that rate", "% of a core"),
    CONNECT("connect time of the worst-placed Service", "µs"),
    BASELINE_CONNECT("the same for nodeplane's small cluster, timed in turns with it", "µs"),
    SETTLED_MEMORY("resident memory, settled", "MiB"),
    PRIVATE_MEMORY("the part of it that no file holds", "MiB"),
    PEAK_MEMORY("resident memory, peak", "MiB"),
    POD_READY("pod created to Ready, median", "ms"),
    POD_FLOOR("its CRI calls alone, median", "ms"),
    BACK_TO_BACK_READY("pod created to Ready, back to back on a real disk, median", "ms"),
    BACK_TO_BACK_FLOOR("its CRI calls alone, back to back on a real disk, median", "ms"),
    BURST_READY("100 pods at once, until all are Ready", "s"),
    BURST_FLOOR("their CRI calls alone", "s"),
    BURST_CPU("CPU meanwhile", "s"),
    FULL_IDLE_CPU("idle CPU with 110 probed pods", "% of a core"),
    CSI_POD_READY("pod with a CSI volume created to Ready, median", "ms"),
    IDLE_CPU("idle CPU", "% of a core"),
    RUNTIME_IDLE_CPU("containerd's CPU meanwhile", "% of a core");

    final String title;
    private final String unit;

    Metric(String title, String unit) {
        this.title = title;
        this.unit = unit;
    }

    String format(double value) {
        return number(value) + (unit.startsWith("%") ? "" : " ") + unit;
    }

    /** Three digits are more than any of these figures can be trusted for. */
    static String number(double value) {
        return Math.abs(value) >= 100
                ? String.format(Locale.ROOT, "%,.0f", value)
                : BigDecimal.valueOf(value)
                        .round(new MathContext(3))
                        .stripTrailingZeros()
                        .toPlainString();
    }
}
