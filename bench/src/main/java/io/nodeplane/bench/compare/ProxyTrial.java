package io.nodeplane.bench.compare;

import io.nodeplane.bench.Workload;
import io.nodeplane.bench.report.Figure;
import io.nodeplane.bench.report.Metric;
import io.nodeplane.bench.report.Subject;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.Wait;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One proxy, launched with default flags on a node. Each method takes one kind of figure. */
final class ProxyTrial implements AutoCloseable {
    /** Past kube-proxy's one-second minimum between syncs, so that no change waits for that. */
    private static final Duration QUIET = Duration.ofMillis(1100);

    /** A slow proxy gets fewer changes than were asked for, once they have taken this long for each. */
    private static final Duration BUDGET_A_CHANGE = Duration.ofMillis(2500);

    private static final int FEWEST_CHANGES = 5;

    private final Subject subject;
    private final Method method;
    private final Consumer<Figure> figures;
    private final Bed bed;
    private final Changes changes;
    private final List<Integer> shuffled;
    private final long launched;
    private final Daemon proxy;
    private final Usage usage;

    ProxyTrial(Subject subject, Method method, Consumer<Figure> figures, Slices slices, Bed bed, List<String> command) {
        this.subject = subject;
        this.method = method;
        this.figures = figures;
        this.bed = bed;
        changes = new Changes(slices, bed, method.changeCap());
        shuffled = new ArrayList<>(IntStream.range(0, subject.size()).boxed().toList());
        Collections.shuffle(shuffled, new Random(1));
        launched = System.nanoTime();
        proxy = bed.node().start(command);
        usage = new Usage(List.of(ProcessHandle.of(proxy.pid()).orElseThrow()));
    }

    static List<String> command(Subject subject, ControlPlane plane) {
        boolean newerNft = subject.tools().equals(Subject.NEWER_NFT);
        List<String> command = new Variant(subject.upstream(), subject.mode(), newerNft ? "nft" : subject.tools())
                .command(List.of("--kubeconfig=" + plane.proxyKubeconfig()));
        return newerNft ? Variant.firstOnPath(Path.of(Shell.variable("LAB_NEWER_NFT")), command) : command;
    }

    /** Times the cold start, and says whether it ended within the cap. */
    boolean coldStart() {
        Arrival up = awaitEveryService(method.cap());
        report(Metric.COLD_START, up);
        if (!subject.upstream() && subject.mode().equals("nftables")) {
            figures.accept(Figure.reading(subject, Metric.KERNEL_LOAD, usage.systemMillisOf("sync") / 1e3));
        }
        return !up.capped();
    }

    /** On a node that has an earlier process's rules: times a change that was made while no proxy ran. */
    void restart(Workload.Pods changed) {
        report(
                Metric.RESTART,
                bed.fromClient(dialer -> Arrival.await(launched, method.cap(), () -> {
                    requireAlive();
                    return dialer.probe(changed.service())
                            .filter(answer -> answer.pods().equals(changed))
                            .isPresent();
                })));
    }

    /**
     * A Service that answers the first time it is asked adds nothing, or the sweep itself would be timed. The order is
     * random, so that the sweep soon meets any that are missing.
     */
    Arrival awaitEveryService(Duration cap) {
        return bed.fromClient(dialer -> {
            Arrival last = await(dialer, shuffled.getFirst(), cap);
            for (int service : shuffled) {
                if (!last.capped() && !dialer.answers(service)) {
                    last = await(dialer, service, cap);
                }
            }
            return last;
        });
    }

    /** Starts the wait for settled memory, which counts from the launch unless the start used most of it up. */
    CompletableFuture<List<Figure>> settledMemory() {
        Duration age = Duration.ofNanos(System.nanoTime() - launched);
        Duration wait = age.compareTo(method.settle().multipliedBy(4).dividedBy(5)) < 0
                ? method.settle().minus(age)
                : method.settle();
        return CompletableFuture.supplyAsync(
                () -> List.of(
                        Figure.reading(subject, Metric.SETTLED_MEMORY, usage.residentMebibytes()),
                        Figure.reading(subject, Metric.PRIVATE_MEMORY, usage.privateMebibytes())),
                CompletableFuture.delayedExecutor(wait.toNanos(), TimeUnit.NANOSECONDS));
    }

    ConnectTime worstPlaced() {
        return subject.upstream() && subject.mode().equals("iptables")
                ? ConnectTime.lastInChain(bed, subject.tools(), subject.size())
                : ConnectTime.slowest(bed, shuffled);
    }

    void connectTime(Optional<ConnectTime> baseline) {
        List<List<Double>> micros = ConnectTime.inTurns(
                Stream.concat(Stream.of(worstPlaced()), baseline.stream()).toList());
        figures.accept(Figure.median(subject, Metric.CONNECT, micros.getFirst()));
        if (baseline.isPresent()) {
            figures.accept(Figure.median(subject, Metric.BASELINE_CONNECT, micros.getLast()));
        }
    }

    /** Not timed, since a proxy may answer long before its first sync has ended. */
    void firstChange() {
        changes.one(shuffled.getLast());
        rest();
    }

    /** Times changes that come one at a time, and says whether each arrived within the cap. */
    boolean loneChanges() {
        List<Changes.Timed> timed = new ArrayList<>();
        List<Double> cpu = new ArrayList<>();
        long deadline = System.nanoTime()
                + BUDGET_A_CHANGE.multipliedBy(method.changes()).toNanos();
        double cpuBefore = usage.cpuMillis();
        while (timed.size() < method.changes()
                && !anyCapped(timed)
                && (timed.size() < FEWEST_CHANGES || deadline - System.nanoTime() > 0)) {
            timed.add(changes.one(shuffled.get(timed.size() % shuffled.size())));
            rest();
            double cpuAfter = usage.cpuMillis();
            cpu.add(cpuAfter - cpuBefore);
            cpuBefore = cpuAfter;
        }
        boolean capped = anyCapped(timed);
        figures.accept(Figure.median(
                        subject,
                        Metric.CHANGE,
                        each(timed, change -> change.arrival().millis()))
                .cappedIf(capped));
        // A packet may get through before the write returns. It then counts as the gap between two probes.
        figures.accept(Figure.median(
                        subject,
                        Metric.AFTER_WRITE,
                        each(
                                timed,
                                change -> Math.max(
                                        change.arrival().millis() - change.writeMillis(),
                                        change.arrival().gapMillis())))
                .cappedIf(capped));
        figures.accept(Figure.median(subject, Metric.API_WRITE, each(timed, Changes.Timed::writeMillis)));
        figures.accept(Figure.median(
                subject,
                Metric.PROBE_GAP,
                each(timed, change -> change.arrival().gapMillis())));
        // The mean, so that work which a proxy puts off or does now and then counts too.
        double meanCpu = cpu.stream().mapToDouble(Double::doubleValue).average().orElseThrow();
        figures.accept(new Figure(subject, Metric.CHANGE_CPU, meanCpu, capped, cpu));
        return !capped;
    }

    /** No Service changes twice, so a small cluster cuts the stream short. */
    void streamOfChanges() {
        List<Integer> services = shuffled.reversed().stream()
                .limit(method.rate() * method.stream().toSeconds())
                .toList();
        if (services.isEmpty()) {
            return;
        }
        double cpuBefore = usage.cpuMillis();
        long start = System.nanoTime();
        List<Changes.Timed> timed =
                changes.stream(services, Duration.ofSeconds(1).dividedBy(method.rate()));
        double share = (usage.cpuMillis() - cpuBefore) / ((System.nanoTime() - start) / 1e6);
        List<Double> millis = each(timed, change -> change.arrival().millis());
        figures.accept(new Figure(subject, Metric.STREAM_P99, Figure.percentile(millis, 99), anyCapped(timed), millis));
        List<Double> writes = each(timed, Changes.Timed::writeMillis);
        figures.accept(Figure.reading(subject, Metric.STREAM_WRITE, Figure.percentile(writes, 99)));
        figures.accept(Figure.reading(subject, Metric.STREAM_CPU, 100 * share));
    }

    void peakMemory() {
        figures.accept(Figure.reading(subject, Metric.PEAK_MEMORY, usage.peakMebibytes()));
    }

    /** In nftables mode this includes writing the bridge, which the restart then has to remove. */
    void stop() {
        long signalled = System.nanoTime();
        var _ = proxy.stop();
        figures.accept(Figure.reading(subject, Metric.STOP, (System.nanoTime() - signalled) / 1e9));
    }

    /** Ends the proxy first, which would otherwise take the writes for damage. */
    void floor() {
        proxy.close();
        figures.accept(Figure.median(
                subject, Metric.FLOOR, Floor.measure(bed, subject.tools(), shuffled.getFirst(), method.changes())));
    }

    /** The rules stay. */
    @Override
    public void close() {
        proxy.close();
    }

    private void report(Metric metric, Arrival arrival) {
        double seconds = arrival.capped() ? (double) method.cap().toSeconds() : arrival.millis() / 1e3;
        figures.accept(Figure.reading(subject, metric, seconds).cappedIf(arrival.capped()));
    }

    private Arrival await(Dialer dialer, int service, Duration cap) {
        return Arrival.await(launched, cap, () -> {
            requireAlive();
            return dialer.probe(service).isPresent();
        });
    }

    private void rest() {
        requireAlive();
        usage.awaitIdle(method.changeCap());
        Wait.pause(QUIET);
    }

    private void requireAlive() {
        if (!proxy.isAlive()) {
            throw new IllegalStateException("the proxy ended:\n" + proxy.endOfLog(30));
        }
    }

    private static boolean anyCapped(List<Changes.Timed> timed) {
        return timed.stream().anyMatch(change -> change.arrival().capped());
    }

    private static List<Double> each(List<Changes.Timed> timed, Function<Changes.Timed, Double> figure) {
        return timed.stream().map(figure).toList();
    }
}
