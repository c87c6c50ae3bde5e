package io.nodeplane.core.plan;

import io.nodeplane.core.net.IpPort;

/**
 * An endpoint as a place to send packets.
 *
 * @param weight its share of new connections, relative to the others
 */
public record Destination(IpPort at, Hairpin hairpin, int weight) {
    /** How the endpoint could reach itself through this node. Such a connection works only if it is masqueraded. */
    public enum Hairpin {
        NEVER,
        /**
         * The endpoint runs on this node, or may do so, so all its own connections to the Service pass through here.
         */
        AS_A_LOCAL_POD,
        /** The endpoint is remote, and may call this node's port, where an external Local policy masquerades no pod. */
        FROM_ANOTHER_NODE
    }
}
