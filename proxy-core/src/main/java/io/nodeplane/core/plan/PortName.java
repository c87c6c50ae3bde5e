package io.nodeplane.core.plan;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.Protocol;

/** Identifies a Service port. */
public record PortName(ObjectName service, String port, Protocol protocol) {
    /** As kube-proxy writes it in comments and chain hashes: {@code namespace/name:port}. */
    @Override
    public String toString() {
        return port.isEmpty() ? service.toString() : service + ":" + port;
    }
}
