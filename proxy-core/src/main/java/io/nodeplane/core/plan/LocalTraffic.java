package io.nodeplane.core.plan;

import io.nodeplane.core.net.Cidr;

/** How a packet from one of the cluster's pods is recognised. */
public sealed interface LocalTraffic {
    /** Pod traffic cannot be recognised. */
    record Unknown() implements LocalTraffic {}

    record FromRange(Cidr range) implements LocalTraffic {}

    record FromInterface(String name, boolean isPrefix) implements LocalTraffic {}
}
