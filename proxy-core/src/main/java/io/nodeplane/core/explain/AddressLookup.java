package io.nodeplane.core.explain;

import static java.util.stream.Collectors.joining;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.Frontend;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Finds the Services that a packet to one address and port would reach.
 *
 * @param servesNodePorts whether node ports answer on that address
 */
record AddressLookup(IpPort at, boolean servesNodePorts) {
    private static final int MOST_NAMED = 5;

    /** Returns at most one Service for each protocol. A Service's own address wins over a node port. */
    List<ObjectName> owners(List<Service> services) {
        return Stream.of(Protocol.values())
                .flatMap(protocol -> winner(new Claim(protocol, at), services)
                        .or(() -> winner(new Claim(protocol, nodePort()), services)
                                .filter(_ -> servesNodePorts))
                        .stream())
                .distinct()
                .toList();
    }

    boolean reaches(Frontend frontend) {
        return frontend.at().equals(at) || (servesNodePorts && frontend.at().equals(nodePort()));
    }

    /** The error for an address that no Service has, with hints at what the user may have meant. */
    UnanswerableException nothingThere(List<Service> services, List<Slice> slices) {
        String problem = "no Service has " + at + " on this node";
        Stream<ObjectName> withEndpoint = slices.stream()
                .filter(slice -> slice.endpoints().stream()
                        .anyMatch(endpoint -> endpoint.address().equals(at.address())))
                .map(Slice::service);
        return new UnanswerableException(problem
                + hint(
                        "the address, on other ports, belongs to ",
                        claiming(claimed -> claimed.address().equals(at.address()), services))
                + hint(
                        "node ports do not answer on that address here, but the port is a node port of ",
                        claiming(nodePort()::equals, services))
                + hint("the address is an endpoint of ", withEndpoint));
    }

    private IpPort nodePort() {
        return new IpPort(IpAddress.wildcard(at.address().family()), at.port());
    }

    private static Optional<ObjectName> winner(Claim claim, List<Service> services) {
        List<Service> claimants = services.stream()
                .filter(service -> Claim.allOf(service).contains(claim))
                .toList();
        return claimants.isEmpty()
                ? Optional.empty()
                : Optional.of(claim.winnerOf(claimants).name());
    }

    private static Stream<ObjectName> claiming(Predicate<IpPort> test, List<Service> services) {
        return services.stream()
                .filter(service -> Claim.allOf(service).stream().map(Claim::at).anyMatch(test))
                .map(Service::name);
    }

    private static String hint(String start, Stream<ObjectName> services) {
        String names = services.distinct()
                .sorted()
                .limit(MOST_NAMED)
                .map(ObjectName::toString)
                .collect(joining(", "));
        return names.isEmpty() ? "" : "; " + start + names;
    }
}
