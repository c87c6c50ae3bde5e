package io.nodeplane.core.plan;

import io.nodeplane.core.net.IpPort;

/**
 * An endpoint as a place to send packets.
 *
 * @param mayHairpin whether it could reach itself through this node, which works only if it is masqueraded
 * @param weight its share of new connections, relative to the others
 */
public record Destination(IpPort at, boolean mayHairpin, int weight) {}
