package io.nodeplane.core.plan;

import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Turns a Service and its slices into a plan. */
public final class Planner {
    private Planner() {}

    /**
     * Plans one Service for the topology's family.
     *
     * @param slices the Service's slices of any family, sorted by name
     * @param lost the claims that another Service has won
     */
    public static ServicePlan plan(Service service, List<Slice> slices, NodeTopology topology, Set<Claim> lost) {
        return plan(service, port -> PortEndpoints.of(service, port, slices, topology), topology, lost);
    }

    static ServicePlan plan(
            Service service,
            Function<Service.Port, PortEndpoints> endpointsOf,
            NodeTopology topology,
            Set<Claim> lost) {
        if (service.clusterIp(topology.family()).isEmpty()) {
            return ServicePlan.none(service.name());
        }
        SourceRanges sources = loadBalancerSources(service, topology);
        Optional<Claim> healthCheck = Claim.healthCheckOf(service, topology.family());
        Set<Claim> taken = new HashSet<>(lost);
        Set<IpAddress> localReady = new HashSet<>();
        List<PortPlan> ports = new ArrayList<>();
        for (Service.Port port : service.ports()) {
            PortEndpoints endpoints = endpointsOf.apply(port);
            if (healthCheck.isPresent()) {
                endpoints
                        .localReady()
                        .forEach(destination -> localReady.add(destination.at().address()));
            }
            List<Frontend> frontends = frontends(service, port, topology.family(), sources);
            // This also removes the duplicate if the Service lists an address as both external IP and load balancer IP.
            frontends.removeIf(frontend -> !taken.add(new Claim(port.protocol(), frontend.at())));
            if (!frontends.isEmpty()) {
                ports.add(planPort(service, port, List.copyOf(frontends), endpoints));
            }
        }
        return new ServicePlan(
                service.name(),
                service.uid(),
                List.copyOf(ports),
                healthCheck
                        .filter(claim -> !taken.contains(claim))
                        .map(claim -> new ServicePlan.HealthCheck(claim.at().port(), localReady.size())),
                Optional.of(service.scheduler()).filter(name -> !name.isEmpty()));
    }

    static List<Frontend> frontends(Service service, Service.Port port, IpFamily family, SourceRanges sources) {
        List<Frontend> frontends = new ArrayList<>();
        Optional<IpAddress> clusterIp = service.clusterIp(family);
        if (clusterIp.isEmpty()) {
            return frontends;
        }
        frontends.add(new Frontend.ClusterIp(new IpPort(clusterIp.get(), port.number())));
        for (IpAddress address : only(family, service.externalIps())) {
            frontends.add(new Frontend.ExternalIp(new IpPort(address, port.number())));
        }
        for (IpAddress address : only(family, service.loadBalancerIps())) {
            frontends.add(new Frontend.LoadBalancerIp(new IpPort(address, port.number()), sources));
        }
        if (port.nodePort() != 0) {
            frontends.add(new Frontend.NodePort(new IpPort(IpAddress.wildcard(family), port.nodePort())));
        }
        return frontends;
    }

    private static PortPlan planPort(
            Service service, Service.Port port, List<Frontend> frontends, PortEndpoints endpoints) {
        return new PortPlan(
                new PortName(service.name(), port.name(), port.protocol()),
                frontends,
                endpoints.clusterRoute(),
                endpoints.localRoute(),
                service.internalPolicy(),
                service.externalPolicy(),
                service.affinitySeconds(),
                endpoints.udpServing());
    }

    private static SourceRanges loadBalancerSources(Service service, NodeTopology topology) {
        if (!(service.loadBalancerSources() instanceof SourceRanges.Only(List<Cidr> listed))) {
            return SourceRanges.ANYONE;
        }
        // If all ranges are of the other family, admit nobody: their author did not mean to open this family.
        List<Cidr> ranges = new ArrayList<>(listed);
        ranges.removeIf(range -> range.family() != topology.family());
        if (ranges.stream().anyMatch(Cidr::isEverything)) {
            return SourceRanges.ANYONE;
        }
        // A node that holds the load balancer's address uses that address as its source when calling it.
        if (ranges.stream().anyMatch(range -> range.contains(topology.nodeIp()))) {
            only(topology.family(), service.loadBalancerIps()).forEach(address -> ranges.add(Cidr.of(address)));
        }
        return new SourceRanges.Only(ranges);
    }

    private static List<IpAddress> only(IpFamily family, List<IpAddress> addresses) {
        return addresses.stream().filter(address -> address.family() == family).toList();
    }
}
