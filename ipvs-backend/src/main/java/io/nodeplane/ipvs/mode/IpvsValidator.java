package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.FormerRoutes;
import io.nodeplane.core.sync.PlanRejection;
import io.nodeplane.core.sync.PlanValidator;
import io.nodeplane.ipvs.kernel.IpvsTable;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Tries Services' endpoints on a virtual server that no packet reaches.
 *
 * @param adopted empty until a sync has read the kernel
 */
record IpvsValidator(IpvsTable table, String scheduler, Supplier<Optional<AppliedState>> adopted)
        implements PlanValidator {
    @Override
    public Map<ObjectName, PlanRejection> findRefused(NodePolicy policy, Collection<ServicePlan> plans, Duration budget)
            throws IOException {
        Map<ObjectName, PlanRejection> refused = new HashMap<>();
        for (ServicePlan plan : plans) {
            for (PortPlan port : plan.ports()) {
                ServerProbe.ofEndpoints(table, policy.family(), port, scheduler)
                        .ifPresent(reason -> refused.put(plan.name(), new PlanRejection.Certain(reason)));
            }
        }
        return refused;
    }

    @Override
    public Map<PortName, FormerRoutes> readFormerRoutes(List<PortPlan> ports) throws IOException {
        Optional<AppliedState> state = adopted.get();
        return state.isEmpty() ? Map.of() : new FormerServers(table, state.get().addressPolicy()).remains(ports);
    }
}
