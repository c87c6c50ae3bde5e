package io.nodeplane.core.sync;

import java.time.Duration;

/** The sync thread: waits for work, runs one step of the engine, and pauses. */
public final class SyncLoop {
    private final Inbox inbox;
    private final SyncEngine engine;
    private final Duration minSyncPeriod;

    public SyncLoop(Inbox inbox, SyncEngine engine, Duration minSyncPeriod) {
        this.inbox = inbox;
        this.engine = engine;
        this.minSyncPeriod = minSyncPeriod;
    }

    /** Syncs until interrupted. */
    public void run() throws InterruptedException {
        while (true) {
            inbox.awaitWork(engine.idleTime());
            long start = System.nanoTime();
            if (engine.syncProxyRules(inbox.drain())) {
                Duration took = Duration.ofNanos(System.nanoTime() - start);
                Thread.sleep(Debounce.pauseAfter(took, inbox.hasWork(), minSyncPeriod));
            }
            engine.tend();
        }
    }
}
