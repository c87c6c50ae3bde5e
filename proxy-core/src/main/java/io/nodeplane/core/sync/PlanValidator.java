package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ServicePlan;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the Services that make a {@link Backend}'s writes fail, so that the others can go on. Only the sync thread calls it. */
public interface PlanValidator {
    /** Why the plan is too large to be tried at all, if it is. This does not touch the kernel. */
    default Optional<String> limitExceededBy(ServicePlan plan) {
        return Optional.empty();
    }

    /**
     * Writes the plans where no packet reaches them, and returns those that the kernel does not accept.
     *
     * @param budget how long to spend on telling which of several is refused
     */
    Map<ObjectName, PlanRejection> findRefused(NodePolicy policy, Collection<ServicePlan> plans, Duration budget)
            throws IOException;

    /**
     * What an earlier process left in the kernel for these ports, to fall back on. Ports with no rules are left out.
     */
    Map<PortName, FormerRoutes> readFormerRoutes(List<PortPlan> ports) throws IOException;
}
