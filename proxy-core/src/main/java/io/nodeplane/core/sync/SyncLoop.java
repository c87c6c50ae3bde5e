package io.nodeplane.core.sync;

import io.nodeplane.core.time.Deadline;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** The sync thread: waits for work, runs one step of the engine, and pauses. */
public final class SyncLoop {
    /** Other proxies on this node. */
    public interface OtherProxies {
        /**
         * Whether another proxy may have started that leaves our rules alone. Called at every step, so it must be
         * cheap.
         */
        boolean haveAppeared();
        /** If another proxy has written over our rules, waits until it has stopped and returns true. */
        boolean giveWay() throws IOException, InterruptedException;
    }

    private final EventQueue queue;
    private final SyncEngine engine;
    private final OtherProxies otherProxies;
    private final Duration minSyncPeriod;

    public SyncLoop(EventQueue queue, SyncEngine engine, OtherProxies otherProxies, Duration minSyncPeriod) {
        this.queue = queue;
        this.engine = engine;
        this.otherProxies = otherProxies;
        this.minSyncPeriod = minSyncPeriod;
    }

    /** Syncs until interrupted. */
    public void run() throws IOException, InterruptedException {
        Deadline pause = new Deadline(System::nanoTime);
        Deadline quiet = new Deadline(System::nanoTime);
        while (true) {
            if (pause.isDue()) {
                queue.awaitWork(engine.idleTime());
            } else {
                // A pause holds back changes, but not the checks, nor the repair that they ask for.
                Thread.sleep(Collections.min(List.of(pause.remaining(), engine.idleTime())));
            }
            if ((engine.isAboutToRepair() || otherProxies.haveAppeared()) && otherProxies.giveWay()) {
                engine.startOver();
            }
            boolean inABurst = !quiet.isDue();
            long start = System.nanoTime();
            if (((pause.isDue() && queue.hasWork()) || engine.isBehind()) && engine.syncProxyRules(queue.drain())) {
                pause.setAfter(Debounce.pauseAfter(
                        Duration.ofNanos(System.nanoTime() - start), inABurst || queue.hasWork(), minSyncPeriod));
                quiet.setAfter(Debounce.SHORTEST_PAUSE);
            }
            engine.runPeriodicWork();
        }
    }
}
