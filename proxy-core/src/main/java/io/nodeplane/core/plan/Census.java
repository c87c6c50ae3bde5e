package io.nodeplane.core.plan;

/**
 * Counts of a port's ready endpoints, which alone decide the rule by which each traffic policy chooses. They add up, so a
 * change needs to count only the endpoints that it touches.
 */
record Census(int ready, int local, Hints nodeHints, Hints zoneHints) {
    /** Which of the endpoints a policy uses. */
    enum Rule {
        READY,
        HINTED_FOR_THIS_NODE,
        HINTED_FOR_THIS_ZONE,
        DRAINING
    }

    /** How many endpoints have no hint of one kind, and how many have one that names this node or its zone. */
    record Hints(int missing, int ours) {
        boolean areUsable() {
            return missing == 0 && ours > 0;
        }

        Hints plus(int sign, Hints other) {
            return new Hints(missing + sign * other.missing, ours + sign * other.ours);
        }
    }

    /** The ready endpoints that the topology hints allow or, if there are none, the draining ones. */
    Rule clusterRule() {
        if (ready == 0) {
            return Rule.DRAINING;
        }
        if (nodeHints.areUsable()) {
            return Rule.HINTED_FOR_THIS_NODE;
        }
        return zoneHints.areUsable() ? Rule.HINTED_FOR_THIS_ZONE : Rule.READY;
    }

    /** For this node's endpoints, to which topology hints never apply. */
    Rule localRule() {
        return local == 0 ? Rule.DRAINING : Rule.READY;
    }

    /** With a sign of -1 it subtracts. */
    Census plus(int sign, Census other) {
        return new Census(
                ready + sign * other.ready,
                local + sign * other.local,
                nodeHints.plus(sign, other.nodeHints),
                zoneHints.plus(sign, other.zoneHints));
    }
}
