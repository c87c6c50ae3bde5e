package io.nodeplane.ipvs.kernel;

import io.nodeplane.ipset.IpSets;
import io.nodeplane.netlink.Netlink;
import java.io.OutputStream;
import java.util.function.IntFunction;

/** All that IPVS mode drives over netlink. It opens no socket until it is used, and is for one thread. */
public record IpvsKernel(
        IpvsTable table, IpSets sets, ServiceLink link, ParkedAddresses parked, IntFunction<Netlink> protocols) {
    public static IpvsKernel real() {
        return over(Netlink::new);
    }

    /** Reads as empty, and writes its netlink messages to the stream. */
    public static IpvsKernel dryRun(OutputStream out) {
        return over(_ -> Netlink.dryRun(out));
    }

    /** The same kernel through sockets of its own, for another thread. */
    public IpvsKernel twin() {
        return over(protocols);
    }

    private static IpvsKernel over(IntFunction<Netlink> protocols) {
        Netlink route = protocols.apply(Netlink.NETLINK_ROUTE);
        return new IpvsKernel(
                new IpvsTable(protocols.apply(Netlink.NETLINK_GENERIC)),
                new IpSets(protocols.apply(Netlink.NETLINK_NETFILTER)),
                new ServiceLink(route),
                new ParkedAddresses(route),
                protocols);
    }
}
