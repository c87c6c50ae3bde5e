package io.nodeplane.core.plan;

import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.net.IpPort;

/** An address and port on which a Service port is reached. */
public sealed interface Frontend {
    /** For a node port, the address is the family's wildcard. */
    IpPort at();

    record ClusterIp(IpPort at) implements Frontend {}

    record ExternalIp(IpPort at) implements Frontend {}

    record LoadBalancerIp(IpPort at, SourceRanges sources) implements Frontend {}

    record NodePort(IpPort at) implements Frontend {}

    default boolean isExternal() {
        return !(this instanceof ClusterIp);
    }
}
