package io.nodeplane.agent.task;

import io.nodeplane.kube.retry.Backoff;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Repeats one step, when the step asks for it or when woken. A step that fails is logged and tried again. */
public final class Loop {
    /** What a step returns if only a wake-up gives it something to do. */
    public static final Duration WHEN_WOKEN = Duration.ofDays(1);

    private static final Logger log = LoggerFactory.getLogger(Loop.class);
    private static final Backoff RETRIES = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(7));

    /** One round of work. */
    @FunctionalInterface
    public interface Step {
        /** Returns the time until the next round. */
        Duration run() throws IOException, InterruptedException;
    }

    private final Semaphore wakeUps = new Semaphore(0);
    private final String purpose;
    private final Step step;
    private final Thread thread;
    private volatile boolean stopped;

    /** The purpose completes the sentence "Cannot ...". */
    public Loop(String purpose, Step step) {
        this.purpose = purpose;
        this.step = step;
        this.thread = Thread.ofVirtual().name(purpose).unstarted(this::repeat);
    }

    public static void every(Duration period, String purpose, Job.Work work) {
        new Loop(purpose, () -> {
                    work.run();
                    return period;
                })
                .start();
    }

    public void start() {
        thread.start();
    }

    /** Asks for a round that begins after this call. */
    public void wake() {
        wakeUps.release();
    }

    /** Lets the round in progress finish, and starts no other. */
    public void stop() {
        stopped = true;
        wake();
    }

    /** Cuts the round in progress short, and returns when it has ended. */
    public void abort() throws InterruptedException {
        stop();
        thread.interrupt();
        thread.join();
    }

    private void repeat() {
        int failures = 0;
        String complaint = "";
        try {
            while (!stopped) {
                Duration pause;
                try {
                    pause = step.run();
                    failures = 0;
                    complaint = "";
                } catch (IOException | RuntimeException e) {
                    String cause = Failures.describe(e);
                    if (!cause.equals(complaint) && !stopped) {
                        log.warn("Cannot {}, will retry: {}", purpose, cause);
                    }
                    complaint = cause;
                    pause = RETRIES.after(++failures);
                }
                var _ = wakeUps.tryAcquire(pause.toNanos(), TimeUnit.NANOSECONDS);
                wakeUps.drainPermits();
            }
        } catch (InterruptedException _) {
            // Aborted.
        }
    }
}
