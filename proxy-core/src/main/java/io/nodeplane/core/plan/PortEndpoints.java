package io.nodeplane.core.plan;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SliceChange;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.EndpointChoice.Candidate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What the traffic policies use of one Service port's endpoints.
 *
 * @param udpServing as in {@link PortPlan}
 */
record PortEndpoints(Census census, Destinations cluster, Destinations local, List<IpPort> udpServing) {
    /** The slices may be of any family, and must be sorted by name. */
    static PortEndpoints of(Service service, Service.Port port, List<Slice> slices, NodeTopology topology) {
        EndpointChoice choice = new EndpointChoice(port, slices, topology);
        return chosen(choice, choice.census(), service, port, topology);
    }

    /**
     * Chooses again only among the endpoints that the change touches. It is empty if the change alters the rule for all
     * others too, as the loss of the last ready endpoint does.
     */
    Optional<PortEndpoints> after(SliceChange change, Service service, Service.Port port, NodeTopology topology) {
        EndpointChoice was = new EndpointChoice(port, change.before(), topology);
        EndpointChoice is = new EndpointChoice(port, change.after(), topology);
        if (was.all().isEmpty() && is.all().isEmpty()) {
            return Optional.of(this);
        }
        Census next = census.plus(-1, was.census()).plus(1, is.census());
        if (next.clusterRule() != census.clusterRule() || next.localRule() != census.localRule()) {
            return Optional.empty();
        }
        Set<IpPort> gone = was.all().stream().map(Candidate::at).collect(toSet());
        PortEndpoints come = chosen(is, next, service, port, topology);
        return Optional.of(new PortEndpoints(
                next,
                cluster.replacing(gone, come.cluster),
                local.replacing(gone, come.local),
                Stream.concat(udpServing.stream().filter(at -> !gone.contains(at)), come.udpServing.stream())
                        .sorted()
                        .toList()));
    }

    Route clusterRoute() {
        return cluster.isEmpty() ? new Route.Reject() : new Route.Balance(cluster);
    }

    Route localRoute() {
        if (cluster.isEmpty()) {
            return new Route.Reject();
        }
        return local.isEmpty() ? new Route.Drop() : new Route.Balance(local);
    }

    List<Destination> localReady() {
        return census.localRule() == Census.Rule.READY ? local : List.of();
    }

    private static PortEndpoints chosen(
            EndpointChoice choice, Census census, Service service, Service.Port port, NodeTopology topology) {
        return new PortEndpoints(
                census,
                destinationsOf(choice.chosen(TrafficPolicy.CLUSTER, census), service, topology),
                destinationsOf(choice.chosen(TrafficPolicy.LOCAL, census), service, topology),
                port.protocol() == Protocol.UDP
                        ? choice.serving().stream().map(Candidate::at).toList()
                        : List.of());
    }

    private static Destinations destinationsOf(List<Candidate> chosen, Service service, NodeTopology topology) {
        List<Destination> destinations = new ArrayList<>(chosen.size());
        for (Candidate candidate : chosen) {
            destinations.add(
                    new Destination(candidate.at(), hairpinOf(candidate, service, topology), candidate.weight()));
        }
        return Destinations.of(destinations);
    }

    private static Destination.Hairpin hairpinOf(Candidate candidate, Service service, NodeTopology topology) {
        if (candidate.local()
                || !topology.nodeKnown()
                || candidate.endpoint().nodeName().isEmpty()) {
            return Destination.Hairpin.AS_A_LOCAL_POD;
        }
        return service.externalPolicy() == TrafficPolicy.LOCAL
                ? Destination.Hairpin.FROM_ANOTHER_NODE
                : Destination.Hairpin.NEVER;
    }
}
