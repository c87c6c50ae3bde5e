package io.nodeplane.core.sync;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/** Writes plans into the kernel, for one family. It decides nothing. Only the sync thread calls it. */
public interface Backend {
    /** With fewer Services, reading the kernel is quick enough, and no plan need be taken for written after a {@link #standBy}. */
    int FEWEST_SERVICES_TO_TRUST = 500;

    /**
     * Reads the kernel and makes it carry exactly these plans, keeping whatever is right already. This is the first
     * write, and the next one after any failure.
     *
     * @return the UDP frontends that the kernel held, whose flows may be stale now
     */
    Set<IpPort> reconcile(NodePolicy policy, Collection<ServicePlan> plans) throws IOException;

    /**
     * Another nodeplane writes the kernel, and should have written these plans by now. Writes nothing, and prepares what
     * makes the first {@link #reconcile} quick. That may then trust the other's work, as an audit follows it at once.
     */
    default void standBy(NodePolicy policy, Collection<ServicePlan> written) throws IOException {}

    /** The first lists are still arriving. Writes nothing, and may read now what the first {@link #reconcile} would. */
    default void readAhead() throws IOException {}

    /** Writes these changes, at a cost that depends on them alone. The previous write has succeeded. */
    void update(List<PlanChange> changes) throws IOException;

    /**
     * Does periodic work, such as removing drained endpoints. Called about once a second, while the last write has
     * succeeded.
     *
     * @return whether a {@link #reconcile} should follow
     */
    default boolean runPeriodicWork() throws IOException {
        return false;
    }
}
