package io.nodeplane.iptables.mode;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.FormerRoutes;
import io.nodeplane.core.sync.PlanRejection;
import io.nodeplane.core.sync.PlanValidator;
import io.nodeplane.iptables.driver.Driver;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Tries Services' rules in a chain that nothing jumps to. */
record IptablesValidator(Driver driver) implements PlanValidator {
    @Override
    public Optional<String> limitExceededBy(ServicePlan plan) {
        return ServiceLimits.exceededBy(plan);
    }

    @Override
    public Map<ObjectName, PlanRejection> findRefused(NodePolicy policy, Collection<ServicePlan> plans, Duration budget)
            throws IOException {
        Map<ObjectName, ServicePlan> byName = plans.stream().collect(toMap(ServicePlan::name, plan -> plan));
        return driver.findRefused(
                byName.keySet(),
                budget,
                name -> ServiceRules.of(requireNonNull(byName.get(name)), policy, false)
                        .everything());
    }

    @Override
    public Map<PortName, FormerRoutes> readFormerRoutes(List<PortPlan> ports) throws IOException {
        return new FormerEndpoints(driver).of(ports);
    }
}
