package io.nodeplane.lab.soak;

import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;

/** Samples what the proxy holds, and compares the run's second fifth, when it has warmed up, with its last. */
final class Footprint implements AutoCloseable {
    private record Sample(long residentKib, long threads, long descriptors) {}

    private final Subject proxy;
    private final Report report;
    private final Ticker ticker;
    private final List<Sample> samples = new CopyOnWriteArrayList<>();
    private volatile boolean loaded;
    private final long start = System.nanoTime();

    Footprint(Subject proxy, Report report) {
        this.proxy = proxy;
        this.report = report;
        this.ticker = new Ticker(report);
    }

    void start() {
        ticker.every(Duration.ofSeconds(1), "the sampler", () -> {
            if (loaded) {
                return;
            }
            Path process = Path.of("/proc", Long.toString(proxy.pid()));
            String status = Scratch.read(process.resolve("status"));
            samples.add(new Sample(
                    field(status, "VmRSS"),
                    field(status, "Threads"),
                    Scratch.list(process.resolve("fd")).size()));
        });
    }

    /** Takes no sample while the proxy carries a load that is taken away again. What that leaves behind still shows. */
    <T> T ignoring(Supplier<T> load) {
        loaded = true;
        try {
            return load.get();
        } finally {
            loaded = false;
        }
    }

    void judge() {
        report.remark("%-34s %8s %12s %12s".formatted("The proxy's median", "Early", "Late", "May grow by"));
        judge("resident MiB", sample -> sample.residentKib() / 1024, 20);
        judge("threads", Sample::threads, 6);
        judge("descriptors", Sample::descriptors, 6);
        report.remark("%nThe proxy logged %d lines. Without their children, it used %d%% of a core and the soak %d%%."
                .formatted(
                        proxy.logLines(),
                        percentOfACore(proxy.pid()),
                        percentOfACore(ProcessHandle.current().pid())));
    }

    @Override
    public void close() {
        ticker.close();
    }

    private void judge(String what, ToLongFunction<Sample> measure, long allowance) {
        long early = median(measure, 1);
        long late = median(measure, 4);
        report.remark("%-34s %8d %12d %12d".formatted(what, early, late, allowance));
        if (late > early + allowance) {
            report.violation(what + " grew from " + early + " to " + late);
        }
    }

    private long median(ToLongFunction<Sample> measure, int fifth) {
        List<Sample> all = List.copyOf(samples);
        long[] sorted = all.subList(all.size() * fifth / 5, all.size() * (fifth + 1) / 5).stream()
                .mapToLong(measure)
                .sorted()
                .toArray();
        return sorted[sorted.length / 2];
    }

    private long percentOfACore(long pid) {
        Duration used = ProcessHandle.of(pid)
                .flatMap(process -> process.info().totalCpuDuration())
                .orElseThrow();
        return used.multipliedBy(100).dividedBy(Patience.since(start));
    }

    private static long field(String status, String name) {
        return Pattern.compile(name + ":\\s*(\\d+)")
                .matcher(status)
                .results()
                .mapToLong(match -> Long.parseLong(match.group(1)))
                .findFirst()
                .orElseThrow();
    }
}
