package io.nodeplane.core.health;

import java.util.LinkedHashSet;
import java.util.SequencedSet;
import java.util.concurrent.Executor;

/**
 * Gives each request a thread, and bounds their number by breaking off the oldest.
 *
 * <p>Turning the newest away instead would let slow clients fail a load balancer's probes.
 */
final class RequestThreads implements Executor {
    private final int most;
    private final SequencedSet<Thread> running = new LinkedHashSet<>();

    RequestThreads(int most) {
        this.most = most;
    }

    @Override
    public synchronized void execute(Runnable request) {
        if (running.size() == most) {
            running.removeFirst().interrupt(); // This closes the channel that it reads or writes.
        }
        running.add(Thread.startVirtualThread(() -> {
            try {
                request.run();
            } finally {
                finish();
            }
        }));
    }

    private synchronized void finish() {
        running.remove(Thread.currentThread());
    }
}
