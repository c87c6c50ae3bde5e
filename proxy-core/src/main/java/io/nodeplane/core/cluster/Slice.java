package io.nodeplane.core.cluster;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * An EndpointSlice.
 *
 * @param triggered when the change behind this version happened, if the control plane said so
 */
public record Slice(
        ObjectName name,
        ObjectName service,
        IpFamily family,
        List<Port> ports,
        List<Endpoint> endpoints,
        Weight weight,
        @Nullable Instant triggered) {

    public Slice {
        endpoints = new PackedEndpoints(family, endpoints);
    }

    /** With only the endpoints at these addresses, if it has any. The sieve must pass the last 32 bits of each address. */
    Optional<Slice> only(IntPredicate sieve, Set<IpAddress> addresses) {
        List<Endpoint> found = ((PackedEndpoints) endpoints).sifted(sieve);
        found.removeIf(endpoint -> !addresses.contains(endpoint.address()));
        return found.isEmpty()
                ? Optional.empty()
                : Optional.of(new Slice(name, service, family, ports, found, weight, triggered));
    }

    public record Port(String name, Protocol protocol, int number) {
        public boolean serves(Service.Port port) {
            return name.equals(port.name()) && protocol == port.protocol();
        }
    }
}
