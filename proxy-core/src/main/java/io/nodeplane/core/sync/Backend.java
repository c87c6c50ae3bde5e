package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ServicePlan;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Translates plans into kernel state for one family. It decides nothing. The sync thread alone calls it, but for {@link #compare}. */
public interface Backend {
    /**
     * Reads the kernel and makes it carry exactly these plans, keeping whatever is right already. This is the first
     * write, and the next one after any failure.
     *
     * @return the UDP frontends that the kernel held, whose flows may be stale now
     */
    Set<IpPort> reconcile(NodePolicy policy, Collection<ServicePlan> plans) throws IOException;

    /** Writes these changes, at a cost that depends on them alone. The previous write has succeeded. */
    void update(List<PlanChange> changes) throws IOException;

    /**
     * Does what waits on time rather than on a change. Called about once a second, while the last write has succeeded.
     *
     * @return whether a {@link #reconcile} should follow
     */
    default boolean tend() throws IOException {
        return false;
    }

    /** Looks for a flush, at next to no cost. If there is a sign of one, the audit that it returns will tell. */
    Optional<Audit> glance() throws IOException;

    /** An audit of everything that we wrote. */
    Audit audit();

    /** Why the plan is too large to be offered to the kernel at all, if it is. It asks no kernel. */
    default Optional<String> limitExceededBy(ServicePlan plan) {
        return Optional.empty();
    }

    /**
     * Offers the plans to the kernel where no packet meets them, and returns those that it does not take.
     *
     * @param budget how long to spend on telling which of several is refused
     */
    Map<ObjectName, Refusal> findRefused(NodePolicy policy, Collection<ServicePlan> plans, Duration budget)
            throws IOException;

    /** What an earlier process left in the kernel for these ports. Those with nothing are left out. */
    Map<PortName, Remains> recall(List<PortPlan> ports) throws IOException;

    /** Reads what the kernel holds for one Service. Any thread may call this, and no write waits for it. */
    Comparison compare(NodePolicy policy, ServicePlan plan) throws IOException;
}
