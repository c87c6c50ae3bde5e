package io.nodeplane.iptables.mode;

import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Destinations;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ServicePlan;
import java.util.List;
import java.util.Optional;

/** The sizes past which one Service would hold up all others for too long. Each endpoint counts once for each port. */
final class ServiceLimits {
    private static final int MOST_ENDPOINTS = 250_000;

    /**
     * Each endpoint has a list of clients, and xt_recent finds a list by going through all of them. It does that for
     * every rule that is written, and for every rule that a new connection meets, so both take quadratic time.
     */
    private static final int MOST_ENDPOINTS_WITH_AFFINITY = 8_000;

    /** Each local endpoint needs a hairpin chain. An endpoint without a {@code nodeName} counts as local. */
    private static final int MOST_LOCAL_ENDPOINTS = 25_000;

    private ServiceLimits() {}

    static Optional<String> exceededBy(ServicePlan plan) {
        List<Destinations> inUse =
                plan.ports().stream().map(ServiceLimits::endpointsInUse).toList();
        long endpoints = inUse.stream().mapToLong(List::size).sum();
        if (plan.ports().stream().anyMatch(port -> port.affinitySeconds() > 0)) {
            return exceeded(endpoints, MOST_ENDPOINTS_WITH_AFFINITY, " with session affinity");
        }
        if (endpoints <= Math.min(MOST_ENDPOINTS, MOST_LOCAL_ENDPOINTS)) {
            return Optional.empty();
        }
        long local = inUse.stream()
                .flatMap(destinations -> destinations.thatMayHairpin().stream())
                .filter(endpoint -> endpoint.hairpin() == Destination.Hairpin.AS_A_LOCAL_POD)
                .count();
        return exceeded(endpoints, MOST_ENDPOINTS, "")
                .or(() -> exceeded(local, MOST_LOCAL_ENDPOINTS, " on this node or without a nodeName"));
    }

    private static Optional<String> exceeded(long endpoints, int limit, String kind) {
        return endpoints <= limit
                ? Optional.empty()
                : Optional.of("its ports have " + endpoints + " endpoints" + kind + ", and iptables mode takes " + limit
                        + "; split the Service, or use IPVS mode");
    }

    private static Destinations endpointsInUse(PortPlan port) {
        TrafficPolicy widest = port.frontends().stream().anyMatch(Frontend::isExternal)
                ? TrafficPolicy.CLUSTER
                : port.internalPolicy();
        return port.route(widest).destinations();
    }
}
