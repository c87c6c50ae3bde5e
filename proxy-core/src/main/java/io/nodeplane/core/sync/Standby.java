package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.health.ProxyHealth;
import java.util.List;
import java.util.function.BooleanSupplier;

/**
 * What a new process does while an older proxy still runs: it follows the cluster and gets ready, and writes nothing. It
 * then counts as ready, so that a rolling update ends the older one.
 */
public final class Standby {
    private final EventQueue queue;
    private final SyncEngine engine;
    private final ProxyHealth health;
    private final BooleanSupplier nodeIsUsable;
    private boolean announcing;

    public Standby(EventQueue queue, SyncEngine engine, ProxyHealth health, BooleanSupplier nodeIsUsable) {
        this.queue = queue;
        this.engine = engine;
        this.health = health;
        this.nodeIsUsable = nodeIsUsable;
    }

    /** One step beside another nodeplane, whose rules we will keep. Returns whether we are prepared to take over. */
    public boolean follow() {
        if (!nodeIsUsable.getAsBoolean()) {
            return false;
        }
        List<ClusterEvent> events = queue.drain();
        return engine.standBy(events, announcing && !events.isEmpty());
    }

    /** Answers on the Services' health-check ports from now on. */
    public void shareHealthChecks() {
        announcing = true;
        var _ = engine.standBy(queue.drain(), true);
    }

    /** Shows as ready, provided that a sync could start at once. */
    public void showReady() {
        health.setStandingBy(nodeIsUsable.getAsBoolean());
    }

    /** From now on, being ready takes a sync. */
    public void end() {
        health.setStandingBy(false);
    }
}
