package io.nodeplane.ipvs.kernel;

import io.nodeplane.core.net.IpPort;

/**
 * A real server as the kernel reports it.
 *
 * @param translated whether it is reached by NAT, the only way that a proxy uses
 * @param active its established connections
 * @param inactive those that are opening or closing, and every UDP flow
 * @param pinnedClients the clients that have affinity to it
 */
public record RealServer(IpPort at, int weight, boolean translated, int active, int inactive, int pinnedClients) {}
