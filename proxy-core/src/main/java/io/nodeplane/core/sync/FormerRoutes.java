package io.nodeplane.core.sync;

import static java.util.stream.Collectors.toMap;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.Route;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Where the kernel sends a Service port's traffic, as an earlier process left it.
 *
 * @param cluster the endpoints of traffic that may go to any node
 * @param local those of traffic under a Local policy
 */
public record FormerRoutes(List<IpPort> cluster, List<IpPort> local, boolean affinity) {
    public boolean isEmpty() {
        return cluster.isEmpty() && local.isEmpty();
    }

    /** The wanted plan's frontends and policies, routed to these former endpoints. */
    PortPlan applyTo(PortPlan wanted) {
        List<IpPort> any = cluster.isEmpty() ? local : cluster;
        Map<IpPort, Destination.Hairpin> hairpins =
                wanted.cluster().destinations().stream().collect(toMap(Destination::at, Destination::hairpin));
        return new PortPlan(
                wanted.name(),
                wanted.frontends(),
                route(any, hairpins),
                route(local, hairpins),
                wanted.internalPolicy(),
                wanted.externalPolicy(),
                affinity ? wanted.affinitySeconds() : 0,
                wanted.protocol() == Protocol.UDP
                        ? Stream.concat(any.stream(), local.stream()).distinct().toList()
                        : List.of());
    }

    /**
     * The kernel does not record an endpoint's node, so one that is no longer in the Service is assumed to be local.
     */
    private static Route route(List<IpPort> endpoints, Map<IpPort, Destination.Hairpin> known) {
        return endpoints.isEmpty()
                ? new Route.Drop()
                : new Route.Balance(endpoints.stream()
                        .distinct()
                        .map(at -> new Destination(at, known.getOrDefault(at, Destination.Hairpin.AS_A_LOCAL_POD), 1))
                        .toList());
    }
}
