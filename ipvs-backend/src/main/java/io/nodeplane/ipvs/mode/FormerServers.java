package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.sync.FormerRoutes;
import io.nodeplane.ipvs.kernel.IpvsTable;
import io.nodeplane.netlink.NetlinkException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads from the IPVS table where an earlier proxy, we or kube-proxy, sent some ports' traffic. */
record FormerServers(IpvsTable table, AddressPolicy addressPolicy) {
    Map<PortName, FormerRoutes> remains(List<PortPlan> ports) throws NetlinkException {
        Map<PortName, FormerRoutes> remains = new HashMap<>();
        for (PortPlan port : ports) {
            FormerRoutes found = new FormerRoutes(
                    endpointsServing(port, TrafficPolicy.CLUSTER), endpointsServing(port, TrafficPolicy.LOCAL), true);
            if (!found.isEmpty()) {
                remains.put(port.name(), found);
            }
        }
        return remains;
    }

    private List<IpPort> endpointsServing(PortPlan port, TrafficPolicy scope) throws NetlinkException {
        List<IpPort> endpoints = new ArrayList<>();
        for (Frontend frontend : port.frontends()) {
            if (port.policyOf(frontend) == scope) {
                List<Claim> keys = new ArrayList<>(ServiceState.keys(port, frontend, addressPolicy));
                if (addressPolicy.captureOf(frontend) == AddressPolicy.Capture.ALIASED) {
                    keys.add(addressPolicy.aliases().of(keys.getFirst()));
                }
                for (Claim key : keys) {
                    table.realServers(key).stream()
                            .filter(real -> real.weight() > 0)
                            .forEach(real -> endpoints.add(real.at()));
                }
            }
        }
        return endpoints;
    }
}
