package io.nodeplane.core.task;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** The daemon's threads. The first to fail ends the process, because half a proxy would look healthy and be stale. */
public final class Tasks {
    @FunctionalInterface
    public interface Task {
        void run() throws IOException, InterruptedException;
    }

    private final CompletableFuture<Void> failure = new CompletableFuture<>();

    public void start(String name, Task task) {
        Thread.ofPlatform()
                .name(name)
                .daemon()
                .uncaughtExceptionHandler((_, bug) -> failure.completeExceptionally(bug))
                .start(() -> {
                    try {
                        task.run();
                    } catch (IOException | InterruptedException e) {
                        failure.completeExceptionally(e);
                    }
                });
    }

    public void fail(String reason) {
        failure.completeExceptionally(new IOException(reason));
    }

    /** Waits for the first failure, and throws it. */
    public void awaitFailure() throws IOException, InterruptedException {
        try {
            failure.get();
        } catch (ExecutionException e) {
            if (e.getCause() instanceof IOException expected) {
                throw expected;
            }
            if (e.getCause() instanceof UncheckedIOException expected) {
                throw expected;
            }
            throw new IllegalStateException("a thread of the proxy died", e);
        }
    }
}
