package io.nodeplane.core.health;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.IntPredicate;

/**
 * What may be wrong with the proxy as a whole, beyond its syncs.
 *
 * @param sourceIsUp whether changes to the cluster reach us
 */
public record ProxyProblems(ProxyHealth health, HealthCheckPorts healthChecks, BooleanSupplier sourceIsUp) {
    /** Why our view of the cluster may be out of date. */
    public List<String> reasonsToBeStale() {
        List<String> reasons = new ArrayList<>();
        if (!sourceIsUp.getAsBoolean()) {
            reasons.add("the API server cannot be listed or watched, so the rules may be stale");
        }
        if (!health.isLive()) {
            reasons.add("a change or a repair has waited too long to reach the kernel, so /livez fails");
        }
        return reasons;
    }

    /** One line for each of these health-check ports that another program holds. */
    public List<String> takenPorts(IntPredicate among) {
        return healthChecks.unbound().stream()
                .filter(among::test)
                .map(port -> "the health-check port " + port + " is taken, so load balancers get no answer from us")
                .toList();
    }
}
