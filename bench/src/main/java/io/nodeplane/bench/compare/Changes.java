package io.nodeplane.bench.compare;

import io.nodeplane.bench.Workload.Pods;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/**
 * Replaces Services' endpoints, and times each change from the start of its API write to the first connection that
 * reaches a new pod. All ten are replaced, so that the first probe after the change is sure to see it.
 */
final class Changes {
    /** Fewer than the streams that one HTTP/2 connection may carry. A write that waits for a thread is timed already. */
    private static final int THREADS = 64;

    /** One change as it went. */
    record Timed(Arrival arrival, double writeMillis) {}

    private final Slices slices;
    private final Bed bed;
    private final Duration cap;

    Changes(Slices slices, Bed bed, Duration cap) {
        this.slices = slices;
        this.bed = bed;
        this.cap = cap;
    }

    Timed one(int service) {
        return stream(List.of(service), Duration.ZERO).getFirst();
    }

    /**
     * Writes on schedule, whatever became of the earlier writes. The Services must differ.
     *
     * <p>Only the oldest change that is still out is probed, or a slow proxy's backlog would eat the CPU. One that
     * overtakes it is seen late, but then counts for less than the older one, so the slowest stay exact.
     */
    List<Timed> stream(List<Integer> services, Duration spacing) {
        List<Change> changes = bed
                .fromClient(dialer -> services.stream()
                        .map(service -> dialer.reach(service).pods().next())
                        .toList())
                .stream()
                .map(pods -> new Change(pods, slices.replacement(pods), new CompletableFuture<>()))
                .toList();
        try (ExecutorService threads = Executors.newFixedThreadPool(THREADS)) {
            CompletableFuture<List<Arrival>> arrivals = CompletableFuture.supplyAsync(
                    () -> bed.fromClient(dialer -> changes.stream()
                            .map(change -> change.await(dialer, cap))
                            .toList()),
                    threads);
            List<CompletableFuture<Double>> writes = new ArrayList<>();
            long due = System.nanoTime();
            for (Change change : changes) {
                while (due - System.nanoTime() > 0) {
                    LockSupport.parkNanos(due - System.nanoTime());
                }
                writes.add(change.send(threads));
                due += spacing.toNanos();
            }
            // A refused write must not pass for a slow proxy.
            writes.forEach(CompletableFuture::join);
            return IntStream.range(0, changes.size())
                    .mapToObj(
                            i -> new Timed(arrivals.join().get(i), writes.get(i).join()))
                    .toList();
        }
    }

    private record Change(Pods pods, Runnable write, CompletableFuture<Long> sent) {
        CompletableFuture<Double> send(Executor threads) {
            long start = System.nanoTime();
            sent.complete(start);
            return CompletableFuture.runAsync(write, threads).thenApply(_ -> (System.nanoTime() - start) / 1e6);
        }

        Arrival await(Dialer dialer, Duration cap) {
            return Arrival.await(
                    sent.join(),
                    cap,
                    () -> dialer.probe(pods.service())
                            .filter(answer -> answer.pods().equals(pods))
                            .isPresent());
        }
    }
}
