package io.nodeplane.core.firewall;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * The first packet of a connection to a Service, after its DNAT. Its source and its interfaces are never known.
 *
 * @param port present together with the protocol
 */
public record Packet(IpFamily family, Optional<IpAddress> destination, Optional<Protocol> protocol, OptionalInt port) {
    public static Packet to(IpPort endpoint, Protocol protocol) {
        return new Packet(
                endpoint.address().family(),
                Optional.of(endpoint.address()),
                Optional.of(protocol),
                OptionalInt.of(endpoint.port()));
    }

    public static Packet toAnyPod(IpFamily family, Optional<IpAddress> sample) {
        return new Packet(family, sample, Optional.empty(), OptionalInt.empty());
    }
}
