package io.nodeplane.iptables.mode;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;
import java.time.Duration;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Refusal;
import io.nodeplane.core.sync.Remains;
import java.io.IOException;
import java.util.Optional;
import io.nodeplane.core.sync.PlanValidator;
import io.nodeplane.core.cluster.ObjectName;
import java.util.Map;
import java.util.Collection;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.NodePolicy;
import java.util.List;
import io.nodeplane.core.plan.PortPlan;

/** Tries Services' rules in a chain that nothing jumps to. */
record IptablesValidator(Driver driver) implements PlanValidator {
    @Override
    public Optional<String> limitExceededBy(ServicePlan plan) {
        return ServiceLimits.exceededBy(plan);
    }

    @Override
    public Map<ObjectName, Refusal> findRefused(NodePolicy policy, Collection<ServicePlan> plans, Duration budget)
            throws IOException {
        Map<ObjectName, ServicePlan> byName = plans.stream().collect(toMap(ServicePlan::name, plan -> plan));
        return driver.findRefused(
                byName.keySet(),
                budget,
                name -> ServiceRules.of(requireNonNull(byName.get(name)), policy, false)
                        .everything());
    }

    @Override
    public Map<PortName, Remains> recall(List<PortPlan> ports) throws IOException {
        return new FormerEndpoints(driver).of(ports);
    }

}
