package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import java.util.Map;
import java.util.SequencedSet;

/**
 * What the last reconcile read, which each update keeps current.
 *
 * @param bound the addresses on the dummy link, oldest first
 */
record AppliedState(
        NodePolicy policy,
        AddressPolicy addressPolicy,
        SetContents sets,
        SequencedSet<IpAddress> bound,
        Map<ObjectName, ServicePlan> plans) {
    void remember(ServicePlan plan) {
        plans.compute(plan.name(), (_, _) -> plan.isNone() ? null : plan);
    }
}
