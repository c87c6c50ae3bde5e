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

    /** Called after each full sync that has succeeded. Returns the old mode's UDP frontends, whose flows may be stale now. */
    Set<IpPort> replaced();

    /** Called about once a second. Returns whether a full sync should follow. */
    default boolean runPeriodicWork() {
        return false;
    }
}
