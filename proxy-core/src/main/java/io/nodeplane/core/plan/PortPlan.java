package io.nodeplane.core.plan;

import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import java.util.List;
import java.util.function.Predicate;

/**
 * All that a backend needs to know of one Service port in one family.
 *
 * @param cluster the route for traffic that may use any node's endpoints
 * @param local the route for traffic that a Local policy holds to this node
 * @param affinitySeconds how long a client stays with its destination, 0 for no affinity
 * @param udpServing the endpoints whose UDP flows must survive, whether or not a route uses them
 */
public record PortPlan(
        PortName name,
        List<Frontend> frontends,
        Route cluster,
        Route local,
        TrafficPolicy internalPolicy,
        TrafficPolicy externalPolicy,
        int affinitySeconds,
        List<IpPort> udpServing) {

    public Protocol protocol() {
        return name.protocol();
    }

    public PortPlan keeping(Predicate<Frontend> test) {
        return new PortPlan(
                name,
                frontends.stream().filter(test).toList(),
                cluster,
                local,
                internalPolicy,
                externalPolicy,
                affinitySeconds,
                udpServing);
    }

    public TrafficPolicy policyOf(Frontend frontend) {
        return frontend.isExternal() ? externalPolicy : internalPolicy;
    }

    public Route route(TrafficPolicy policy) {
        return policy == TrafficPolicy.LOCAL ? local : cluster;
    }

    /** The route for any client of the cluster IP, and for an outside client of the other frontends. */
    public Route routeOf(Frontend frontend) {
        return route(policyOf(frontend));
    }

    /**
     * The policy for pods and the node itself. An external Local policy does not hold for them: they are treated as if
     * they had gone out to the load balancer, and come back to a node that has endpoints.
     */
    public TrafficPolicy inClusterPolicyOf(Frontend frontend) {
        return frontend.isExternal() ? TrafficPolicy.CLUSTER : internalPolicy;
    }

    /**
     * The policy for pods and the node in a mode that gives a frontend one list of endpoints for all its clients. They
     * share the outside clients' list, unless those are dropped.
     */
    public TrafficPolicy sharedPolicyOf(Frontend frontend) {
        return routeOf(frontend) instanceof Route.Drop ? inClusterPolicyOf(frontend) : policyOf(frontend);
    }
}
