package io.nodeplane.core.explain;

import static java.util.stream.Collectors.joining;

import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.explain.Explanation.Action;
import io.nodeplane.core.explain.Explanation.Clients;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.EndpointVerdicts;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.LocalTraffic;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.NodePortAddresses;
import io.nodeplane.core.plan.NodeTopology;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.Route;
import io.nodeplane.core.sync.KnownService;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Groups a port's frontends by the traffic policy that applies to them.
 *
 * @param oneRoutePerFrontend whether the mode sends all clients of a frontend to one list of endpoints
 */
record PortExplainer(KnownService known, NodeTopology topology, NodePolicy policy, boolean oneRoutePerFrontend) {
    Explanation.Port of(PortPlan plan, Consumer<String> notes) {
        Map<TrafficPolicy, List<Explanation.FrontendInfo>> entrances = new EnumMap<>(TrafficPolicy.class);
        for (Frontend frontend : plan.frontends()) {
            if (frontend instanceof Frontend.NodePort
                    && policy.nodePortAddresses() instanceof NodePortAddresses.Only(List<IpAddress> some)) {
                notes.accept(whereNodePortsAnswer(some));
            }
            TrafficPolicy inCluster =
                    oneRoutePerFrontend ? plan.sharedPolicyOf(frontend) : plan.inClusterPolicyOf(frontend);
            boolean split = inCluster != plan.policyOf(frontend);
            entrances
                    .computeIfAbsent(plan.policyOf(frontend), _ -> new ArrayList<>())
                    .add(entrance(frontend, split ? Clients.OUTSIDE : Clients.ALL));
            if (split) {
                entrances
                        .computeIfAbsent(inCluster, _ -> new ArrayList<>())
                        .add(entrance(
                                frontend,
                                policy.localTraffic() instanceof LocalTraffic.Unknown
                                        ? Clients.NODE
                                        : Clients.PODS_AND_NODE));
            }
        }
        Service.Port port = known.service().ports().stream()
                .filter(candidate -> candidate.name().equals(plan.name().port()))
                .findFirst()
                .orElseThrow();
        List<Explanation.Path> paths = new ArrayList<>();
        entrances.forEach((scope, frontends) -> {
            EndpointVerdicts verdicts = EndpointVerdicts.of(port, known.slices(), topology, scope);
            if (verdicts.hintsIgnored()) {
                notes.accept(
                        "the " + topology.family()
                                + " topology hints are ignored: they count only if every ready endpoint has some, and one names this node or its zone");
            }
            paths.add(new Explanation.Path(
                    scope == TrafficPolicy.LOCAL ? "Local" : "Cluster",
                    frontends,
                    action(plan.route(scope)),
                    verdicts.chosen(),
                    verdicts.leftOut()));
        });
        return new Explanation.Port(port.name(), port.protocol().name(), paths);
    }

    private String whereNodePortsAnswer(List<IpAddress> addresses) {
        String list = addresses.stream()
                .filter(policy::servesNodePortsOn)
                .map(IpAddress::toString)
                .collect(joining(", "));
        return topology.family() + " node ports answer " + (list.isEmpty() ? "on no address" : "only on " + list)
                + ", as --nodeport-addresses has it";
    }

    private static Explanation.FrontendInfo entrance(Frontend frontend, Clients clients) {
        String address = frontend.at().toString();
        return switch (frontend) {
            case Frontend.ClusterIp _ -> new Explanation.FrontendInfo("cluster IP", address, clients, null);
            case Frontend.ExternalIp _ -> new Explanation.FrontendInfo("external IP", address, clients, null);
            case Frontend.NodePort(IpPort at) ->
                new Explanation.FrontendInfo("node port", ":" + at.port(), clients, null);
            case Frontend.LoadBalancerIp(IpPort _, SourceRanges sources) ->
                new Explanation.FrontendInfo(
                        "load balancer",
                        address,
                        clients,
                        sources instanceof SourceRanges.Only(List<Cidr> ranges)
                                ? ranges.stream().map(Cidr::toString).toList()
                                : null);
        };
    }

    private static Action action(Route route) {
        return switch (route) {
            case Route.Balance _ -> Action.BALANCE;
            case Route.Reject() -> Action.REJECT;
            case Route.Drop() -> Action.DROP;
        };
    }
}
