package io.nodeplane.ipvs.mode;

import io.nodeplane.ipvs.kernel.IpvsTable;
import java.time.Duration;
import io.nodeplane.core.plan.ServicePlan;
import java.io.IOException;
import java.util.Optional;
import io.nodeplane.core.sync.PlanValidator;
import java.util.HashMap;
import io.nodeplane.core.cluster.ObjectName;
import java.util.Map;
import java.util.Collection;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.NodePolicy;
import java.util.List;
import io.nodeplane.core.plan.PortPlan;
import java.util.function.Supplier;
import io.nodeplane.core.sync.Refusal;
import io.nodeplane.core.sync.Remains;

/**
 * Tries Services' endpoints on a virtual server that no packet meets.
 *
 * @param adopted empty until a sync has read the kernel
 */
record IpvsValidator(IpvsTable table, String scheduler, Supplier<Optional<Adopted>> adopted) implements PlanValidator {
    @Override
    public Map<ObjectName, Refusal> findRefused(NodePolicy policy, Collection<ServicePlan> plans, Duration budget)
            throws IOException {
        Map<ObjectName, Refusal> refused = new HashMap<>();
        for (ServicePlan plan : plans) {
            for (PortPlan port : plan.ports()) {
                ServerTrial.ofEndpoints(table, policy.family(), port, scheduler)
                        .ifPresent(reason -> refused.put(plan.name(), new Refusal.Certain(reason)));
            }
        }
        return refused;
    }

    @Override
    public Map<PortName, Remains> recall(List<PortPlan> ports) throws IOException {
        Optional<Adopted> state = adopted.get();
        return state.isEmpty() ? Map.of() : new FormerServers(table, state.get().surroundings()).remains(ports);
    }
}
