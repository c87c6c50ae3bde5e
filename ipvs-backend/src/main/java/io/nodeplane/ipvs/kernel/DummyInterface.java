package io.nodeplane.ipvs.kernel;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Reply;
import io.nodeplane.netlink.Request;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/** The dummy link whose addresses make Service traffic local, which is the only traffic that IPVS sees. Not thread-safe. */
public final class DummyInterface {
    public static final String NAME = "kube-ipvs0";

    private static final int RTM_NEWLINK = 16;
    private static final int RTM_DELLINK = 17;
    private static final int RTM_GETLINK = 18;
    private static final int RTM_NEWADDR = 20;
    private static final int RTM_DELADDR = 21;
    private static final int RTM_GETADDR = 22;
    private static final int RTM_GETROUTE = 26;
    private static final int RTA_DST = 1;
    private static final byte RTN_LOCAL = 2;
    private static final byte RTN_BROADCAST = 3;
    private static final int RTMSG_SIZE = 12;
    private static final int IFLA_IFNAME = 3;
    private static final int IFLA_LINKINFO = 18;
    private static final int IFLA_INFO_KIND = 1;
    private static final int IFA_ADDRESS = 1;
    private static final int IFA_LOCAL = 2;
    private static final byte IFA_F_NODAD = 2;
    private static final int IFINFOMSG_SIZE = 16;
    private static final int IFADDRMSG_SIZE = 8;
    private static final int ABSENT = 0;

    /**
     * One family's addresses.
     *
     * @param bound those on this link
     * @param own those on any other, except IPv6 link-local ones
     */
    public record Addresses(Set<IpAddress> bound, Set<IpAddress> own) {}

    private record Assigned(int link, IpAddress address, int prefixLength) {}

    private final Netlink netlink;
    private int index = ABSENT;

    /** {@code netlink} must use the protocol {@link Netlink#NETLINK_ROUTE}. */
    DummyInterface(Netlink netlink) {
        this.netlink = netlink;
    }

    public boolean exists() throws NetlinkException {
        index = netlink.get(
                        link("look up", RTM_GETLINK, 0, NAME).tolerating(Errno.ENODEV),
                        reply -> Optional.of(reply.header(IFINFOMSG_SIZE).getInt(4)))
                .orElse(ABSENT);
        return index != ABSENT;
    }

    /** Fails if the kernel does not support dummy links. Leaves no link behind. */
    public void probe() throws NetlinkException {
        if (!exists()) {
            netlink.execute(creation("kube-ipvs-probe"));
            netlink.execute(link("delete", RTM_DELLINK, 0, "kube-ipvs-probe").tolerating(Errno.ENODEV));
        }
    }

    /** The link stays down: its addresses are local all the same. */
    public void create() throws NetlinkException {
        if (!exists()) {
            netlink.execute(creation(NAME));
        }
    }

    public void delete() throws NetlinkException {
        netlink.execute(link("delete", RTM_DELLINK, 0, NAME).tolerating(Errno.ENODEV));
    }

    /** Call before {@link #bind} and {@link #unbind}: it also finds the link, which may have been made anew. */
    public Addresses addresses(IpFamily family) throws NetlinkException {
        boolean exists = exists();
        Set<IpAddress> bound = new HashSet<>();
        Set<IpAddress> own = new HashSet<>();
        Request list = new Request("list the addresses", RTM_GETADDR, 0)
                .header(Request.hostOrder(IFADDRMSG_SIZE).put(family.number()).array());
        for (Assigned assigned : netlink.dump(list, reply -> assigned(reply, family))) {
            boolean ours = exists && assigned.link() == index && assigned.prefixLength() == family.bits();
            (ours ? bound : own).add(assigned.address());
        }
        return new Addresses(bound, own);
    }

    /** Whether packets to the address stay on this node. Unlike listing the addresses, this takes constant time. */
    public boolean isLocal(IpAddress address) throws NetlinkException {
        byte[] header = new byte[RTMSG_SIZE];
        header[0] = address.family().number();
        header[1] = (byte) address.family().bits();
        Request route = new Request("look up the route to " + address, RTM_GETROUTE, 0)
                .header(header)
                .bytes(RTA_DST, address.bytes())
                // The errnos for no route, and for an unreachable, prohibit or blackhole route.
                .tolerating(Errno.ENETUNREACH, Errno.EHOSTUNREACH, Errno.EACCES, Errno.EINVAL);
        return netlink.get(route, reply -> Optional.of(reply.header(RTMSG_SIZE).get(7)))
                .filter(type -> type == RTN_LOCAL || type == RTN_BROADCAST)
                .isPresent();
    }

    public void bind(Collection<IpAddress> addresses) throws NetlinkException {
        netlink.execute(addresses.stream()
                .map(address -> address("bind", RTM_NEWADDR, Request.NLM_F_CREATE | Request.NLM_F_EXCL, address)
                        .tolerating(Errno.EEXIST))
                .toList());
    }

    public void unbind(Collection<IpAddress> addresses) throws NetlinkException {
        netlink.execute(addresses.stream()
                .map(address -> address("unbind", RTM_DELADDR, 0, address).tolerating(Errno.EADDRNOTAVAIL))
                .toList());
    }

    private static Optional<Assigned> assigned(Reply reply, IpFamily family) throws NetlinkException {
        ByteBuffer header = reply.header(IFADDRMSG_SIZE);
        if (header.get(0) != family.number()) {
            return Optional.empty(); // A kernel that lacks the family answers with all others.
        }
        Attributes attributes = reply.attributesAfter(IFADDRMSG_SIZE);
        InetAddress address = attributes.address(attributes.has(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS);
        return family == IpFamily.IPV6 && address.isLinkLocalAddress()
                ? Optional.empty()
                : Optional.of(new Assigned(header.getInt(4), IpAddress.of(address), Byte.toUnsignedInt(header.get(1))));
    }

    private Request address(String verb, int type, int flags, IpAddress address) {
        byte[] header = {address.family().number(), (byte) address.family().bits(), IFA_F_NODAD, 0};
        return new Request(verb + " " + address + " on " + NAME, type, flags)
                .header(header)
                .header(Request.hostOrder(4).putInt(index).array())
                .bytes(IFA_LOCAL, address.bytes())
                .bytes(IFA_ADDRESS, address.bytes());
    }

    private static Request creation(String name) {
        return link("create", RTM_NEWLINK, Request.NLM_F_CREATE | Request.NLM_F_EXCL, name)
                .nested(IFLA_LINKINFO, info -> info.string(IFLA_INFO_KIND, "dummy"))
                .tolerating(Errno.EEXIST);
    }

    private static Request link(String verb, int type, int flags, String name) {
        return new Request(verb + " the link " + name, type, flags)
                .header(new byte[IFINFOMSG_SIZE])
                .string(IFLA_IFNAME, name);
    }
}
