package io.nodeplane.agent.task;

import io.nodeplane.agent.time.Times;
import io.nodeplane.kube.retry.Backoff;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Repeats one step, when the step asks for it or when woken. A step that fails is logged and tried again. */
public final class Loop {
    /** What a step returns if only a wake-up gives it something to do. Until then the loop holds no thread. */
    public static final Duration WHEN_WOKEN = Duration.ofDays(36_500);

    private static final Logger log = LoggerFactory.getLogger(Loop.class);
    private static final Backoff RETRIES = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(7));

    /** One round of work. */
    @FunctionalInterface
    public interface Step {
        /** Returns the time until the next round. */
        Duration run() throws IOException, InterruptedException;
    }

    private final String purpose;
    private final Step step;
    private @Nullable Thread thread;
    private boolean started;
    private boolean woken;
    private volatile boolean stopped;

    /** The purpose completes the sentence "Cannot ...". */
    public Loop(String purpose, Step step) {
        this.purpose = purpose;
        this.step = step;
    }

    public static void every(Duration period, String purpose, Job.Work work) {
        new Loop(purpose, () -> {
                    work.run();
                    return period;
                })
                .start();
    }

    /** The same step, which tells the listener of each failure. */
    public static Step countingFailures(Runnable listener, Step step) {
        return () -> {
            try {
                return step.run();
            } catch (IOException e) {
                listener.run();
                throw e;
            }
        };
    }

    public synchronized void start() {
        started = true;
        wake();
    }

    /** Asks for a round that begins after this call. */
    public synchronized void wake() {
        if (thread != null) {
            woken = true;
            notifyAll();
        } else if (started && !stopped) {
            thread = Thread.ofVirtual().name(purpose).start(this::repeat);
        }
    }

    /** Lets the round in progress finish, and starts no other. */
    public void stop() {
        stopped = true;
        wake();
    }

    /** Cuts the round in progress short, and returns when it has ended. */
    public void abort() throws InterruptedException {
        Thread current;
        synchronized (this) {
            stop();
            current = thread;
        }
        if (current != null) {
            current.interrupt();
            current.join();
        }
    }

    private void repeat() {
        int failures = 0;
        String complaint = "";
        try {
            Duration pause;
            do {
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
            } while (awaitRound(pause));
        } catch (InterruptedException _) {
            // Aborted.
        }
    }

    /** False if the thread is to end. */
    private synchronized boolean awaitRound(Duration pause) throws InterruptedException {
        if (!woken && pause.compareTo(WHEN_WOKEN) >= 0) {
            thread = null;
            return false;
        }
        long end = System.nanoTime() + Times.min(pause, WHEN_WOKEN).toNanos();
        while (!woken && end - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
        }
        woken = false;
        return !stopped;
    }
}
