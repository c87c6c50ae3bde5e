package io.nodeplane.core.cluster;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import java.time.Instant;
import java.util.List;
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

    public record Port(String name, Protocol protocol, int number) {
        public boolean serves(Service.Port port) {
            return name.equals(port.name()) && protocol == port.protocol();
        }
    }
}
