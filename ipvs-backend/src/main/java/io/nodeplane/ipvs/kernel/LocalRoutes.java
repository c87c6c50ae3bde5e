package io.nodeplane.ipvs.kernel;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Service addresses that stay local, by a route, while the last IPVS connections drain.
 *
 * <p>The node's own programs take a bound address as their source when they call it, and every such connection dies
 * with the address. An address that is parked, that is, local by a route alone, is never taken, so connections made
 * during the drain outlive it.
 */
public final class LocalRoutes {
    private static final int RTM_NEWROUTE = 24;
    private static final int RTM_DELROUTE = 25;
    private static final int RTM_GETROUTE = 26;
    private static final int RTA_DST = 1;
    private static final int RTA_OIF = 4;
    private static final int RTA_PREFSRC = 7;
    private static final byte RT_TABLE_LOCAL = (byte) 255;
    private static final byte RT_SCOPE_HOST = (byte) 254;
    private static final byte RTN_LOCAL = 2;
    private static final int LOOPBACK_IFINDEX = 1;
    private static final int RTMSG_SIZE = 12;

    /** Marks the routes as ours. No routing daemon has registered this number. */
    public static final byte OUR_PROTOCOL = 110;

    private final Netlink netlink;

    /** {@code netlink} must use the protocol {@link Netlink#NETLINK_ROUTE}. */
    LocalRoutes(Netlink netlink) {
        this.netlink = netlink;
    }

    /** The parked addresses of both families. */
    public List<IpAddress> list() throws NetlinkException {
        return netlink.dump(new Request("list the routes", RTM_GETROUTE, 0).header(new byte[RTMSG_SIZE]), reply -> {
            ByteBuffer header = reply.header(RTMSG_SIZE);
            Attributes attributes = reply.attributesAfter(RTMSG_SIZE);
            boolean ours = header.get(4) == RT_TABLE_LOCAL
                    && header.get(5) == OUR_PROTOCOL
                    && header.get(7) == RTN_LOCAL
                    && attributes.has(RTA_DST);
            return ours ? Optional.of(IpAddress.of(attributes.address(RTA_DST))) : Optional.empty();
        });
    }

    /**
     * Adds a local route for each address. Its source is the first of the node's own addresses that the kernel accepts.
     */
    public void park(Collection<IpAddress> addresses, Set<IpAddress> own) throws NetlinkException {
        for (IpAddress source :
                own.stream().filter(address -> !address.isLoopback()).sorted().toList()) {
            try {
                park(addresses, Optional.of(source));
                return;
            } catch (NetlinkException e) {
                // EINVAL means that the source address is still tentative, or has just been removed.
                if (e.errno() != Errno.EINVAL) {
                    throw e;
                }
            }
        }
        park(addresses, Optional.empty());
    }

    private void park(Collection<IpAddress> addresses, Optional<IpAddress> source) throws NetlinkException {
        netlink.execute(addresses.stream()
                .map(address -> route("add", RTM_NEWROUTE, Request.NLM_F_CREATE, address)
                        .tolerating(Errno.EEXIST))
                .map(route ->
                        source.map(own -> route.bytes(RTA_PREFSRC, own.bytes())).orElse(route))
                .toList());
    }

    public void release(Collection<IpAddress> addresses) throws NetlinkException {
        netlink.execute(addresses.stream()
                .map(address -> route("delete", RTM_DELROUTE, 0, address).tolerating(Errno.ESRCH))
                .toList());
    }

    private static Request route(String verb, int type, int flags, IpAddress address) {
        byte[] header = new byte[RTMSG_SIZE];
        header[0] = address.family().number();
        header[1] = (byte) address.family().bits();
        header[4] = RT_TABLE_LOCAL;
        header[5] = OUR_PROTOCOL;
        header[6] = RT_SCOPE_HOST;
        header[7] = RTN_LOCAL;
        return new Request(verb + " the local route to " + address, type, flags)
                .header(header)
                .bytes(RTA_DST, address.bytes())
                .u32(RTA_OIF, LOOPBACK_IFINDEX);
    }
}
