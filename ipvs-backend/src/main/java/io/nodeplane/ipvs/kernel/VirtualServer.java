package io.nodeplane.ipvs.kernel;

import io.nodeplane.core.plan.Claim;

/** A virtual server as the kernel reports it. */
public record VirtualServer(Claim key, Scheduling scheduling, Counters counters) {
    /** "In" is from clients to real servers. */
    public record Counters(long connections, long packetsIn, long packetsOut, long bytesIn, long bytesOut) {}
}
