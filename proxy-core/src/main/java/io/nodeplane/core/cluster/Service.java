package io.nodeplane.core.cluster;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * A Service that has a cluster IP. Address lists hold both families.
 *
 * @param healthCheckNodePort 0 for none
 * @param affinitySeconds how long a client stays with its endpoint, 0 for no affinity
 * @param scheduler the scheduler that it asks for, unchecked, or empty
 */
public record Service(
        ObjectName name,
        String uid,
        Instant created,
        List<Port> ports,
        List<IpAddress> clusterIps,
        List<IpAddress> externalIps,
        List<IpAddress> loadBalancerIps,
        SourceRanges loadBalancerSources,
        TrafficPolicy internalPolicy,
        TrafficPolicy externalPolicy,
        int healthCheckNodePort,
        int affinitySeconds,
        String scheduler) {

    /** A port of the Service. Its {@code nodePort} is 0 if it has none. */
    public record Port(String name, Protocol protocol, int number, int nodePort) {}

    public Optional<IpAddress> clusterIp(IpFamily family) {
        return clusterIps.stream().filter(address -> address.family() == family).findFirst();
    }
}
