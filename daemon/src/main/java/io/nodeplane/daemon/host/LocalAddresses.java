package io.nodeplane.daemon.host;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.ipvs.kernel.DummyInterface;
import java.io.UncheckedIOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Set;

/** The addresses that this node has, without those that IPVS mode binds for Services. */
public final class LocalAddresses {
    /** Java reports a network namespace without any address as a failure, with this text. */
    private static final String NO_ADDRESSES = "No network interfaces configured";

    private LocalAddresses() {}

    public static Set<InetAddress> all() {
        try {
            return NetworkInterface.networkInterfaces()
                    .filter(link -> !link.getName().equals(DummyInterface.NAME))
                    .flatMap(NetworkInterface::inetAddresses)
                    .collect(toSet());
        } catch (SocketException e) {
            if (NO_ADDRESSES.equals(e.getMessage())) {
                return Set.of();
            }
            throw new UncheckedIOException("cannot list the network interfaces: " + e.getMessage(), e);
        }
    }

    /** Leaves out IPv6 link-local addresses, which mean nothing without their interface. */
    public static Set<IpAddress> forNodePorts() {
        return all().stream()
                .filter(address -> !(address instanceof Inet6Address && address.isLinkLocalAddress()))
                .map(IpAddress::of)
                .collect(toSet());
    }
}
