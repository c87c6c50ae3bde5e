package io.nodeplane.iptables.mode;

import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.Route;
import io.nodeplane.core.plan.ServicePlan;
import java.util.List;
import java.util.Optional;

/** The sizes past which one Service would hold up all others for too long. Each endpoint counts once for each port. */
final class ServiceLimits {
    private static final int MOST_ENDPOINTS = 250_000;

    /**
     * Each has a list of clients, and xt_recent finds a list by going through all of them. It does that for every rule
     * that is written, and for every rule that a new connection meets, so both take quadratic time.
     */
    private static final int MOST_ENDPOINTS_WITH_AFFINITY = 8_000;

    private ServiceLimits() {}

    static Optional<String> exceededBy(ServicePlan plan) {
        boolean affinity = plan.ports().stream().anyMatch(port -> port.affinitySeconds() > 0);
        int limit = affinity ? MOST_ENDPOINTS_WITH_AFFINITY : MOST_ENDPOINTS;
        long endpoints =
                plan.ports().stream().mapToLong(ServiceLimits::endpointsInUse).sum();
        return endpoints <= limit
                ? Optional.empty()
                : Optional.of("its ports have " + endpoints + " endpoints in all, and iptables mode takes " + limit
                        + (affinity ? " with session affinity" : "") + "; split the Service, or use IPVS mode");
    }

    private static int endpointsInUse(PortPlan port) {
        TrafficPolicy widest = port.frontends().stream().anyMatch(Frontend::isExternal)
                ? TrafficPolicy.CLUSTER
                : port.internalPolicy();
        return port.route(widest) instanceof Route.Balance(List<Destination> destinations) ? destinations.size() : 0;
    }
}
