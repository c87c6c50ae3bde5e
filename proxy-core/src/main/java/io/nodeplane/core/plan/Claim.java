package io.nodeplane.core.plan;

import static java.util.Comparator.comparing;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;

/** An address and port that only one Service can have. Node ports claim the wildcard address. */
public record Claim(Protocol protocol, IpPort at) {
    /** Every address and port that the Service asks for, in both families. */
    public static Set<Claim> allOf(Service service) {
        Set<Claim> claims = new LinkedHashSet<>();
        for (IpFamily family : IpFamily.values()) {
            for (Service.Port port : service.ports()) {
                Planner.frontends(service, port, family, SourceRanges.ANYONE)
                        .forEach(frontend -> claims.add(new Claim(port.protocol(), frontend.at())));
            }
            healthCheckOf(service, family).ifPresent(claims::add);
        }
        return claims;
    }

    static Optional<Claim> healthCheckOf(Service service, IpFamily family) {
        return service.healthCheckNodePort() == 0 || service.clusterIp(family).isEmpty()
                ? Optional.empty()
                : Optional.of(
                        new Claim(Protocol.TCP, new IpPort(IpAddress.wildcard(family), service.healthCheckNodePort())));
    }

    /** A cluster IP beats an external claim, and then the older Service wins. */
    public Service winnerOf(Collection<Service> claimants) {
        return Collections.min(
                claimants,
                comparing((Service service) -> !service.clusterIps().contains(at.address()))
                        .thenComparing(Service::created)
                        .thenComparing(Service::name));
    }

    public boolean isNodePort() {
        return at.address().isWildcard();
    }

    /** The message for a Service that loses this claim. */
    public String lostTo(ObjectName winner) {
        return this + " is not served for this Service, because " + winner + " has it";
    }

    @Override
    public String toString() {
        return protocol + " " + (isNodePort() ? "node port " + at.port() : at);
    }
}
