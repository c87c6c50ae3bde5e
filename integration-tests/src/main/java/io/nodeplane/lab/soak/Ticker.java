package io.nodeplane.lab.soak;

import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Repeats a task in the background. If the task throws, the run has failed. */
final class Ticker implements AutoCloseable {
    /** A guest kernel is slow, and has one CPU, which the proxy needs too. */
    private static final int SLOWDOWN = System.getenv("LAB_GUEST") == null ? 1 : 3;

    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().daemon().factory());
    private final Report report;

    Ticker(Report report) {
        this.report = report;
    }

    void every(Duration pause, String name, Runnable task) {
        var _ = thread.scheduleWithFixedDelay(
                () -> {
                    try {
                        task.run();
                    } catch (RuntimeException e) {
                        report.violation(name + " stopped: " + e);
                        throw e;
                    }
                },
                0,
                pause.toMillis() * SLOWDOWN,
                TimeUnit.MILLISECONDS);
    }

    @Override
    public void close() {
        thread.close();
    }
}
