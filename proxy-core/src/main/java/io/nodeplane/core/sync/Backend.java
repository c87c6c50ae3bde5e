package io.nodeplane.core.sync;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Translates plans into kernel state for one family. It decides nothing, and is called by the sync thread alone. */
public interface Backend {
    /**
     * Reads the kernel and makes it carry exactly these plans, keeping whatever is right already. This is the first
     * call, and the next one after any failure.
     *
     * @return the UDP frontends that the kernel held, whose flows may be stale now
     */
    Set<IpPort> reconcile(NodePolicy policy, Collection<ServicePlan> plans) throws IOException;

    /** Writes these changes, at a cost that depends on them alone. The previous call has succeeded. */
    void update(List<PlanChange> changes) throws IOException;

    /**
     * Does what waits on time rather than on a change. Called about once a second, while the last call has succeeded.
     *
     * @return whether a {@link #reconcile} should follow
     */
    default boolean tend() throws IOException {
        return false;
    }

    /** Looks cheaply for signs that another program has removed our state, and describes the first. */
    Optional<String> findDrift() throws IOException;
}
