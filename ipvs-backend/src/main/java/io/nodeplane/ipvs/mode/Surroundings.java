package io.nodeplane.ipvs.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.NodePolicy;
import java.util.List;
import java.util.Set;

/**
 * The node's addresses, as far as they shape IPVS state.
 *
 * @param nodePortAddresses each gets a virtual server for every node port
 * @param own the node's own addresses, which are local already
 * @param apiServer binding one of these would capture the node's connection to the API server
 */
record Surroundings(List<IpAddress> nodePortAddresses, Set<IpAddress> own, Set<IpAddress> apiServer) {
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
        return !own.contains(address) && !(frontend.isExternal() && apiServer.contains(address));
    }
}
