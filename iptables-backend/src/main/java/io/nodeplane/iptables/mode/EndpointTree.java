package io.nodeplane.iptables.mode;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Destination;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * A port's endpoints, in groups that each get a chain. A packet then meets a few hundred rules at most, and a change
 * rewrites as few, however large the Service is.
 *
 * <p>An endpoint's group follows from a hash of its address, so it stays there while others come and go.
 *
 * @param path the hash digits that lead here, none for the root
 * @param members all endpoints at or below here, in their original order
 * @param branches none for a leaf
 */
record EndpointTree(String path, List<Destination> members, List<EndpointTree> branches) {
    private static final int LEAF_SIZE = 128;
    private static final int LEVELS = 2;

    static EndpointTree of(List<Destination> destinations) {
        return at("", destinations);
    }

    boolean isLeaf() {
        return branches.isEmpty();
    }

    long weight() {
        return members.stream().mapToLong(Destination::weight).sum();
    }

    private static EndpointTree at(String path, List<Destination> members) {
        if (members.size() <= LEAF_SIZE || path.length() == LEVELS) {
            return new EndpointTree(path, members, List.of());
        }
        Map<Character, List<Destination>> byDigit = members.stream()
                .collect(groupingBy(member -> digit(member.at(), path.length()), TreeMap::new, toList()));
        return new EndpointTree(
                path,
                members,
                byDigit.entrySet().stream()
                        .map(group -> at(path + group.getKey(), group.getValue()))
                        .toList());
    }

    /** Multiplying by 2^64 over the golden ratio spreads addresses that follow a pattern. The top bits are the best mixed. */
    private static char digit(IpPort at, int depth) {
        long golden = 0x9e3779b97f4a7c15L;
        long hash = ((at.address().high() * golden + at.port()) * golden
                        + at.address().low())
                * golden;
        return Character.forDigit((int) (hash >>> (60 - 4 * depth)) & 15, 16);
    }
}
