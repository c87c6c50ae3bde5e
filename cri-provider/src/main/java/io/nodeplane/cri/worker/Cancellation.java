package io.nodeplane.cri.worker;

import io.nodeplane.agent.task.Job;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Lets the worker cut an action short, but only where that is safe: in a pull, a hook, a call to a device plugin, a look into a
 * volume that hangs, or a wait for containers to stop.
 *
 * <p>A runtime call that creates something is never cancelled, or its result could appear after the clean-up.
 */
final class Cancellation {
    private boolean asked;
    private @Nullable Thread exposed;

    synchronized void ask() {
        asked = true;
        if (exposed != null) {
            exposed.interrupt();
        }
    }

    void allow(Job.Work work) throws IOException, InterruptedException {
        var _ = allowFor(() -> {
            work.run();
            return true;
        });
    }

    <T> T allowFor(Job.Call<T> part) throws IOException, InterruptedException {
        synchronized (this) {
            if (asked) {
                throw new InterruptedException();
            }
            exposed = Thread.currentThread();
        }
        try {
            return part.get();
        } finally {
            synchronized (this) {
                exposed = null;
                var _ = Thread.interrupted();
            }
        }
    }
}
