package io.nodeplane.core.sync;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import java.util.List;
import java.util.Set;

/** Follows one family's syncs, on the sync thread. It must not block. */
public interface SyncObserver {
    /**
     * What a successful sync did.
     *
     * @param full whether the kernel was read; {@code changes} then holds every Service, changed or not
     * @param formerUdpFrontends what {@link Backend#reconcile} found, otherwise empty
     */
    record Applied(NodePolicy policy, List<PlanChange> changes, boolean full, Set<IpPort> formerUdpFrontends) {}

    /** The kernel is about to be written. It may fail, or be left half done. */
    default void applying(List<PlanChange> changes) {}

    void applied(Applied sync);

    /** Another nodeplane is writing these changes, and lets us share its ports. */
    default void standingBy(NodePolicy policy, List<PlanChange> changes) {}
}
