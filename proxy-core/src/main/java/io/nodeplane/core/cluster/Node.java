package io.nodeplane.core.cluster;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import java.util.List;

/**
 * The Node that this proxy runs on.
 *
 * @param zone empty if it has none
 * @param addresses its primary address, then at most one of the other family
 * @param eligible false once the Node is on its way out, when load balancers should stop using it
 */
public record Node(String zone, List<IpAddress> addresses, List<Cidr> podCidrs, boolean eligible) {}
