package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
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
    static AppliedState of(
            NodePolicy policy, AddressPolicy addressPolicy, KernelState found, Collection<ServicePlan> plans) {
        AppliedState state = new AppliedState(
                policy,
                addressPolicy,
                found.sets(),
                new LinkedHashSet<>(found.addresses().bound()),
                new HashMap<>());
        plans.forEach(state::remember);
        return state;
    }

    /** With the plans that have changed and changed back, as another process may have stopped between the two. */
    @SuppressWarnings("ReferenceEquality") // The engine makes a new plan at each change.
    List<PlanChange> replannedIn(Collection<ServicePlan> current) {
        List<PlanChange> changes = new ArrayList<>(PlanChange.between(plans, current));
        for (ServicePlan plan : current) {
            ServicePlan known = plans.get(plan.name());
            if (plan != known && plan.equals(known)) {
                changes.add(new PlanChange(plan, plan));
            }
        }
        return changes;
    }

    void remember(ServicePlan plan) {
        plans.compute(plan.name(), (_, _) -> plan.isNone() ? null : plan);
    }
}
