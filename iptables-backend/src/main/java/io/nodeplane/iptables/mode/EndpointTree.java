package io.nodeplane.iptables.mode;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Destinations;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A port's endpoints, in groups that each get a chain. A packet then meets a few hundred rules at most, and a change
 * rewrites as few, however large the Service is.
 *
 * <p>An endpoint's group follows from a hash of its address, so it stays there while others come and go.
 *
 * @param path the hash digits that lead here, none for the root
 * @param members all endpoints at or below here
 * @param branches none for a leaf
 */
record EndpointTree(String path, Destinations members, List<EndpointTree> branches) {
    private static final int LEAF_SIZE = 128;
    private static final int LEVELS = 2;
    private static final int RADIX = 16;

    static EndpointTree of(Destinations destinations) {
        return at("", destinations);
    }

    boolean isLeaf() {
        return branches.isEmpty();
    }

    long weight() {
        return isLeaf()
                ? IntStream.range(0, members.size()).mapToLong(members::weight).sum()
                : branches.stream().mapToLong(EndpointTree::weight).sum();
    }

    private static EndpointTree at(String path, Destinations members) {
        if (members.size() <= LEAF_SIZE || path.length() == LEVELS) {
            return new EndpointTree(path, members, List.of());
        }
        List<Destinations> byDigit = members.split(RADIX, at -> digit(at, path.length()));
        return new EndpointTree(
                path,
                members,
                IntStream.range(0, RADIX)
                        .filter(digit -> !byDigit.get(digit).isEmpty())
                        .mapToObj(digit -> at(path + Character.forDigit(digit, RADIX), byDigit.get(digit)))
                        .toList());
    }

    /** Multiplying by 2^64 over the golden ratio spreads addresses that follow a pattern. The top bits are the best mixed. */
    private static int digit(IpPort at, int depth) {
        long golden = 0x9e3779b97f4a7c15L;
        long hash = ((at.address().high() * golden + at.port()) * golden
                        + at.address().low())
                * golden;
        return (int) (hash >>> (60 - 4 * depth)) & (RADIX - 1);
    }
}
