package io.nodeplane.agent.config;

import io.nodeplane.agent.resource.HugePages;
import io.nodeplane.agent.resource.ResourceList;
import java.util.List;

/** What the machine has, and what is left of it for pods. */
public record Capacity(ResourceList total, ResourceList allocatable) {
    public static final Capacity NONE = new Capacity(ResourceList.NONE, ResourceList.NONE);

    public static Capacity of(ResourceList machine, AgentSettings.Limits limits, List<Threshold> thresholds) {
        long byCores = limits.podsPerCore() * (machine.get(ResourceList.CPU) / 1000);
        ResourceList total =
                machine.with(ResourceList.PODS, byCores > 0 ? Math.min(byCores, limits.maxPods()) : limits.maxPods());
        ResourceList held =
                limits.reserved().plus(ResourceList.NONE.with(ResourceList.MEMORY, HugePages.total(machine)));
        for (Threshold threshold : thresholds) {
            if (threshold.isHard()
                    && (threshold.signal() == EvictionSignal.MEMORY
                            || threshold.signal() == EvictionSignal.NODE_DISK)) {
                String resource = threshold.signal().resource();
                held = held.plus(
                        ResourceList.NONE.with(resource, threshold.least().of(total.get(resource))));
            }
        }
        return new Capacity(total, total.minus(held));
    }
}
