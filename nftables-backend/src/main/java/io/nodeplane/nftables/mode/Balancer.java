package io.nodeplane.nftables.mode;

import java.util.List;
import java.util.stream.Stream;

/**
 * A chain that picks an endpoint, and the map of slots that it picks from. All frontends of its kind share it.
 *
 * @param outside whether it is for outside clients under an external Local policy
 */
record Balancer(Scope scope, boolean outside, boolean affinity) {
    /** Each that has no affinity. The table always holds these. */
    static List<Balancer> plain() {
        return Stream.of(Scope.values())
                .flatMap(scope -> Stream.of(new Balancer(scope, false, false), new Balancer(scope, true, false)))
                .toList();
    }

    Balancer withAffinity() {
        return new Balancer(scope, outside, true);
    }

    @Override
    public String toString() {
        return scope + (outside ? "-outside" : "") + (affinity ? "-affinity" : "");
    }
}
