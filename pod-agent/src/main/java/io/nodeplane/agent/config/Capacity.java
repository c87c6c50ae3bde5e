package io.nodeplane.agent.config;

import io.nodeplane.agent.resource.Amounts;
import java.util.List;

/** What the machine has, and what is left of it for pods. */
public record Capacity(Amounts total, Amounts allocatable) {
    public static Capacity of(Amounts machine, AgentSettings.Limits limits, List<Threshold> thresholds) {
        long byCores = limits.podsPerCore() * (machine.get(Amounts.CPU) / 1000);
        Amounts total =
                machine.with(Amounts.PODS, byCores > 0 ? Math.min(byCores, limits.maxPods()) : limits.maxPods());
        Amounts held = limits.reserved();
        for (Threshold threshold : thresholds) {
            if (threshold.isHard() && (threshold.signal() == Signal.MEMORY || threshold.signal() == Signal.NODE_DISK)) {
                String resource = threshold.signal().resource();
                held = held.plus(Amounts.NONE.with(resource, threshold.least().of(total.get(resource))));
            }
        }
        return new Capacity(total, total.minus(held));
    }
}
