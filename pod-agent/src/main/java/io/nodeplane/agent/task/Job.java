package io.nodeplane.agent.task;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** Work that runs once, beside its caller. */
public final class Job {
    /** The work must give up soon after an interrupt. */
    @FunctionalInterface
    public interface Work {
        void run() throws IOException, InterruptedException;
    }

    /** Work that has a result. */
    @FunctionalInterface
    public interface Call<T> {
        T get() throws IOException, InterruptedException;
    }

    private final CompletableFuture<Void> end = new CompletableFuture<>();
    private final Thread thread;

    private Job(Thread.Builder threads, Work work) {
        thread = threads.unstarted(() -> {
            try {
                work.run();
                end.complete(null);
            } catch (Throwable e) {
                end.completeExceptionally(e);
            }
        });
    }

    public static Job start(Work work) {
        Job job = new Job(Thread.ofVirtual(), work);
        job.thread.start();
        return job;
    }

    /** Runs all at once. A failure is thrown only when all have ended. */
    public static void all(List<Work> works) throws IOException, InterruptedException {
        List<Job> jobs = works.stream().map(Job::start).toList();
        try {
            for (Job job : jobs) {
                job.thread.join();
            }
        } finally {
            jobs.forEach(Job::cancel);
        }
        for (Job job : jobs) {
            job.await();
        }
    }

    /** Says whether the work ended in time. If not, it is cancelled. */
    public static boolean within(Duration longest, Work work) throws IOException, InterruptedException {
        Job job = start(work);
        try {
            if (!job.thread.join(longest)) {
                return false;
            }
            job.await();
            return true;
        } finally {
            job.cancel();
        }
    }

    /**
     * Makes a call that may hang in the kernel, as on a dead file server. It gets a thread of its own, because a virtual
     * thread would keep one of the few carriers. An interrupt abandons it.
     */
    public static <T> T isolate(Call<T> call) throws IOException, InterruptedException {
        CompletableFuture<T> result = new CompletableFuture<>();
        Job job = new Job(Thread.ofPlatform().daemon().name("isolated"), () -> result.complete(call.get()));
        job.thread.start();
        try {
            job.await();
        } finally {
            job.cancel();
        }
        if (!result.isDone()) {
            throw new InterruptedException();
        }
        return result.join();
    }

    /** Runs the work to its end whatever happens. An interrupt stays pending. */
    public static void uninterruptibly(Work work) throws IOException, InterruptedException {
        Job job = start(work);
        job.end.exceptionally(_ -> null).join();
        boolean interrupted = Thread.interrupted();
        try {
            job.await();
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    public void onEnd(Runnable listener) {
        var _ = end.whenComplete((_, _) -> listener.run());
    }

    public boolean hasEnded() {
        return end.isDone();
    }

    public void cancel() {
        thread.interrupt();
    }

    /** Waits for the end, and throws what the work threw. Being cancelled is no failure. */
    public void await() throws IOException, InterruptedException {
        try {
            end.get();
        } catch (ExecutionException e) {
            if (e.getCause() instanceof IOException expected) {
                throw expected;
            }
            if (!(e.getCause() instanceof InterruptedException)) {
                Throwable cause = requireNonNullElse(e.getCause(), e);
                throw cause instanceof UncheckedIOException
                        ? new IOException(Failures.describe(cause), cause)
                        : new UnexpectedException(cause);
            }
        }
    }
}
