package io.nodeplane.core.plan;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.Endpoint.Condition;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.EndpointChoice.Candidate;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Says in words why a traffic policy chose or left out each endpoint of a Service port.
 *
 * <p>The choice itself is {@link EndpointChoice}'s, so what is said here cannot differ from what the packets do.
 *
 * @param hintsIgnored whether ready endpoints have topology hints that were not applied
 */
public record EndpointVerdicts(List<Chosen> chosen, List<LeftOut> leftOut, boolean hintsIgnored) {
    private static final String NOT_READY = "it is not ready";
    private static final String LACKS_THE_PORT = "its slice has no ";

    /** The node is empty if the slice names none. */
    public record Chosen(String address, String node, String slice, int weight, boolean terminating) {}

    public record LeftOut(String address, String node, String slice, String reason) {
        public boolean forNotBeingReady() {
            return reason.equals(NOT_READY);
        }

        public boolean forLackingThePort() {
            return reason.startsWith(LACKS_THE_PORT);
        }
    }

    /** {@code slices} must be sorted by name, as for {@link Planner#plan}. */
    public static EndpointVerdicts of(
            Service.Port port, List<Slice> slices, NodeTopology topology, TrafficPolicy policy) {
        EndpointChoice choice = new EndpointChoice(port, slices, topology);
        Census census = choice.census();
        List<Candidate> chosen = choice.chosen(policy, census);
        Set<IpPort> used = chosen.stream().map(Candidate::at).collect(toSet());
        boolean byNode = census.clusterRule() == Census.Rule.HINTED_FOR_THIS_NODE;
        List<LeftOut> leftOut = new ArrayList<>();
        for (Candidate candidate : choice.all()) {
            if (!used.contains(candidate.at())) {
                leftOut.add(asLeftOut(candidate, reason(candidate, policy, byNode, topology)));
            }
        }
        for (Candidate copy : choice.passedOverCopies()) {
            leftOut.add(asLeftOut(copy, "it is listed twice, and its other entry counts"));
        }
        slices.stream()
                .filter(slice -> slice.family() == topology.family()
                        && slice.ports().stream().noneMatch(target -> target.serves(port)))
                .forEach(slice -> leftOut.addAll(withoutThePort(slice, port)));
        return new EndpointVerdicts(
                chosen.stream().map(EndpointVerdicts::asChosen).toList(),
                leftOut,
                policy == TrafficPolicy.CLUSTER
                        && census.clusterRule() == Census.Rule.READY
                        && chosen.stream().anyMatch(EndpointVerdicts::isReadyAndHinted));
    }

    private static String reason(Candidate candidate, TrafficPolicy policy, boolean byNode, NodeTopology topology) {
        Endpoint endpoint = candidate.endpoint();
        boolean usable = candidate.is(Condition.READY) || candidate.is(Condition.DRAINING);
        if (usable && policy == TrafficPolicy.LOCAL && !candidate.local()) {
            return endpoint.nodeName().isEmpty()
                    ? "its slice does not say that it is on this node"
                    : "it is on another node";
        }
        return switch (endpoint.condition()) {
            case DEAD -> NOT_READY;
            case WITHDRAWN -> "it is serving, but not ready";
            case DRAINING -> "it is terminating, and a ready endpoint can be used";
            case READY ->
                byNode
                        ? "its hints are for the node " + String.join(", ", endpoint.forNodes()) + ", not "
                                + topology.nodeName()
                        : "its hints are for the zone " + String.join(", ", endpoint.forZones()) + ", not "
                                + topology.zone();
        };
    }

    private static List<LeftOut> withoutThePort(Slice slice, Service.Port port) {
        String reason = LACKS_THE_PORT + port.protocol() + " port "
                + (port.name().isEmpty() ? "without a name" : "named " + port.name());
        return slice.endpoints().stream()
                .map(endpoint -> new LeftOut(
                        endpoint.address().toString(),
                        endpoint.nodeName(),
                        slice.name().name(),
                        reason))
                .toList();
    }

    private static boolean isReadyAndHinted(Candidate candidate) {
        return candidate.is(Condition.READY)
                && !(candidate.endpoint().forZones().isEmpty()
                        && candidate.endpoint().forNodes().isEmpty());
    }

    private static Chosen asChosen(Candidate candidate) {
        return new Chosen(
                candidate.at().toString(),
                candidate.endpoint().nodeName(),
                candidate.slice().name().name(),
                candidate.weight(),
                candidate.is(Condition.DRAINING));
    }

    private static LeftOut asLeftOut(Candidate candidate, String reason) {
        return new LeftOut(
                candidate.at().toString(),
                candidate.endpoint().nodeName(),
                candidate.slice().name().name(),
                reason);
    }
}
