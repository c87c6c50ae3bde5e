package io.nodeplane.core.plan;

import io.nodeplane.core.cluster.ObjectName;
import java.util.List;
import java.util.Optional;

/**
 * The plans of one Service in one family. A Service that does not exist there has a plan with no ports.
 *
 * @param scheduler the scheduler that the Service asks for. Only the mode can tell whether it exists.
 */
public record ServicePlan(
        ObjectName name,
        String uid,
        List<PortPlan> ports,
        Optional<HealthCheck> healthCheck,
        Optional<String> scheduler) {
    /** The port on which a load balancer asks whether this node has ready endpoints of its own. */
    public record HealthCheck(int port, int localEndpoints) {}

    public static ServicePlan none(ObjectName name) {
        return new ServicePlan(name, "", List.of(), Optional.empty(), Optional.empty());
    }

    public ServicePlan with(List<PortPlan> otherPorts, Optional<HealthCheck> otherCheck) {
        return new ServicePlan(name, uid, otherPorts, otherCheck, scheduler);
    }

    public boolean isNone() {
        return ports.isEmpty() && healthCheck.isEmpty();
    }
}
