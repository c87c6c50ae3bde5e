package io.nodeplane.daemon;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.net.IpAddress;
import java.io.UncheckedIOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Set;

/** The addresses that this node has. */
final class LocalAddresses {
    /** Its addresses are Services', not the node's. */
    private static final String IPVS_LINK = "kube-ipvs0";

    private LocalAddresses() {}

    static Set<InetAddress> all() {
        try {
            return NetworkInterface.networkInterfaces()
                    .filter(link -> !link.getName().equals(IPVS_LINK))
                    .flatMap(NetworkInterface::inetAddresses)
                    .collect(toSet());
        } catch (SocketException e) {
            throw new UncheckedIOException("cannot list the network interfaces: " + e.getMessage(), e);
        }
    }

    /** Leaves out IPv6 link-local addresses, which mean nothing without their interface. */
    static Set<IpAddress> forNodePorts() {
        return all().stream()
                .filter(address -> !(address instanceof Inet6Address && address.isLinkLocalAddress()))
                .map(IpAddress::of)
                .collect(toSet());
    }
}
