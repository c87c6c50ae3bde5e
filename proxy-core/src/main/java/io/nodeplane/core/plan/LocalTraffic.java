package io.nodeplane.core.plan;

import io.nodeplane.core.net.Cidr;

/** How a packet from one of the cluster's pods is recognised. */
public sealed interface LocalTraffic {
    /** It cannot be. */
    record Unknown() implements LocalTraffic {}

    record FromRange(Cidr range) implements LocalTraffic {}

    record FromInterface(String name, boolean isPrefix) implements LocalTraffic {}
}
