package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.Route;
import io.nodeplane.core.plan.ServicePlan;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The node's addresses, as far as they shape IPVS state.
 *
 * @param nodePortAddresses each gets a virtual server for every node port
 * @param own the node's own addresses, which are local already
 * @param apiServer binding one of these would capture the node's connection to the API server
 */
record Surroundings(List<IpAddress> nodePortAddresses, Set<IpAddress> own, Set<IpAddress> apiServer) {
    private static final ObjectName API_SERVICE = new ObjectName("default", "kubernetes");

    /** The API server's own Service lists its real addresses, even when we reach it through a load balancer. */
    static Stream<IpAddress> apiServersIn(Collection<ServicePlan> plans) {
        return plans.stream()
                .filter(plan -> plan.name().equals(API_SERVICE))
                .flatMap(plan -> plan.ports().stream())
                .flatMap(port -> port.cluster() instanceof Route.Balance balance
                        ? balance.destinations().stream()
                        : Stream.empty())
                .map(destination -> destination.at().address());
    }

    static Surroundings of(NodePolicy policy, Set<IpAddress> own, Set<IpAddress> apiServer) {
        return new Surroundings(
                own.stream()
                        .filter(address -> !address.isLoopback()
                                && policy.nodePortAddresses().includes(address))
                        .sorted()
                        .toList(),
                own,
                apiServer);
    }

    /** A pod's usual way to the API server is a cluster IP, which must be bound like any other. */
    boolean mayBind(Frontend frontend) {
        IpAddress address = frontend.at().address();
        return !own.contains(address)
                && !address.toInetAddress().isMulticastAddress()
                && !(frontend.isExternal() && apiServer.contains(address));
    }
}
