package io.nodeplane.core.sync;

import io.nodeplane.core.net.IpPort;
import java.util.Set;

/**
 * Removes one family's state of a mode that the node ran earlier, once the present mode carries the traffic.
 *
 * <p>Only the sync thread calls it. It logs and retries its own failures, which never fail a sync.
 */
public interface ModeExit {
    /** Called before each full sync. Returns whether connections through the old mode may still be open. */
    default boolean isDraining() {
        return false;
    }

    /**
     * Called after each full sync that has succeeded. Returns the old mode's UDP frontends, whose flows may be stale now.
     *
     * @param takingOver whether this was the first sync since a start, or since another proxy has stopped
     * @param draining whether any old mode {@linkplain #isDraining is draining}
     */
    Set<IpPort> replaced(boolean takingOver, boolean draining);

    /** Whether the old mode has rules that stand apart from the present mode's, where no audit sees them. */
    default boolean hasSeparateTables() {
        return false;
    }

    /** Whether such rules have appeared since we took over, which means that another proxy has run. It must be cheap. */
    default boolean hasReappeared() {
        return false;
    }

    /** Called about once a second. Returns whether a full sync should follow. */
    default boolean runPeriodicWork() {
        return false;
    }
}
