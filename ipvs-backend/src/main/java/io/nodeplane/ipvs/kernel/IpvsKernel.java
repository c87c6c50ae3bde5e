package io.nodeplane.ipvs.kernel;

import io.nodeplane.ipset.IpSets;
import io.nodeplane.netlink.Netlink;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;

/** All that IPVS mode drives over netlink. It opens no socket until it is used, and is for one thread. */
public final class IpvsKernel implements AutoCloseable {
    private final IntFunction<Netlink> protocols;
    private final BooleanSupplier ipvsLoaded;
    private final List<Netlink> sockets = new ArrayList<>();
    private final IpvsTable table;
    private final IpSets sets;
    private final DummyInterface link;
    private final LocalRoutes parked;

    /** @param protocols opens a conversation with the netlink protocol of that number */
    public IpvsKernel(IntFunction<Netlink> protocols, BooleanSupplier ipvsLoaded) {
        this.protocols = protocols;
        this.ipvsLoaded = ipvsLoaded;
        Netlink route = open(Netlink.NETLINK_ROUTE);
        table = new IpvsTable(open(Netlink.NETLINK_GENERIC));
        sets = new IpSets(open(Netlink.NETLINK_NETFILTER));
        link = new DummyInterface(route);
        parked = new LocalRoutes(route);
    }

    public static IpvsKernel real() {
        return new IpvsKernel(Netlink::new, IpvsTable::isLoaded);
    }

    /** Reads as empty, and writes its netlink messages to the stream. */
    public static IpvsKernel dryRun(OutputStream out) {
        return new IpvsKernel(_ -> Netlink.dryRun(out), () -> false);
    }

    /** The same kernel through sockets of its own, for another thread. */
    public IpvsKernel twin() {
        return new IpvsKernel(protocols, ipvsLoaded);
    }

    /** Ask this before the table, where any question would make the kernel load IPVS. */
    public boolean isIpvsLoaded() {
        return ipvsLoaded.getAsBoolean();
    }

    public IpvsTable table() {
        return table;
    }

    public IpSets sets() {
        return sets;
    }

    public DummyInterface link() {
        return link;
    }

    public LocalRoutes parked() {
        return parked;
    }

    @Override
    public void close() {
        sockets.forEach(Netlink::close);
    }

    private Netlink open(int protocol) {
        sockets.add(protocols.apply(protocol));
        return sockets.getLast();
    }
}
