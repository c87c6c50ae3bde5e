package io.nodeplane.core.plan;

import io.nodeplane.core.net.IpPort;

/**
 * An endpoint as a place to send packets.
 *
 * @param weight its share of new connections, relative to the others
 */
public record Destination(IpPort at, Hairpin hairpin, int weight) {
    /** How it could reach itself through this node, which works only if it is masqueraded. */
    public enum Hairpin {
        NEVER,
        /** It runs here, or may, so any call of its own to the Service comes through this node. */
        AS_A_LOCAL_POD,
        /** It runs elsewhere, and may call this node's port, where an external Local policy masquerades no pod. */
        FROM_ANOTHER_NODE
    }

    public boolean mayHairpin() {
        return hairpin != Hairpin.NEVER;
    }
}
