package io.nodeplane.core.plan;

import io.nodeplane.core.cluster.ObjectName;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A Service's plan as the kernel has it, and as it should be. */
public record PlanChange(ServicePlan before, ServicePlan after) {
    /** The plans that differ, and those that are new or gone. */
    public static List<PlanChange> between(Map<ObjectName, ServicePlan> before, Collection<ServicePlan> after) {
        Map<ObjectName, ServicePlan> left = new HashMap<>(before);
        List<PlanChange> changes = new ArrayList<>();
        for (ServicePlan plan : after) {
            ServicePlan earlier = left.remove(plan.name());
            if (!plan.equals(earlier)) {
                changes.add(new PlanChange(earlier == null ? ServicePlan.none(plan.name()) : earlier, plan));
            }
        }
        left.values().forEach(gone -> changes.add(new PlanChange(gone, ServicePlan.none(gone.name()))));
        return changes;
    }
}
