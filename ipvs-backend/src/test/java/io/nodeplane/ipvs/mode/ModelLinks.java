package io.nodeplane.ipvs.mode;

import static io.nodeplane.ipvs.mode.Wire.attribute;
import static io.nodeplane.ipvs.mode.Wire.hostInt;
import static io.nodeplane.ipvs.mode.Wire.join;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.ipvs.mode.ModelKernel.Message;
import io.nodeplane.ipvs.mode.Wire.Refusal;
import io.nodeplane.netlink.Errno;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The dummy link, the node's addresses and its local routes, with rtnetlink's answers. */
final class ModelLinks implements ModelKernel.Subsystem {
    private static final int RTM_NEWLINK = 16;
    private static final int RTM_DELLINK = 17;
    private static final int RTM_GETLINK = 18;
    private static final int RTM_NEWADDR = 20;
    private static final int RTM_DELADDR = 21;
    private static final int RTM_GETADDR = 22;
    private static final int RTM_NEWROUTE = 24;
    private static final int RTM_DELROUTE = 25;
    private static final int RTM_GETROUTE = 26;

    private static final int IFINFOMSG_SIZE = 16;
    private static final int IFADDRMSG_SIZE = 8;
    private static final int RTMSG_SIZE = 12;
    private static final int IFLA_IFNAME = 3;
    private static final int IFA_LOCAL = 2;
    private static final int RTA_DST = 1;
    private static final int RTA_PREFSRC = 7;
    private static final byte RTPROT_KERNEL = 2;
    private static final byte RT_TABLE_LOCAL = (byte) 255;
    private static final byte RTN_LOCAL = 2;
    private static final int ETH0 = 2;

    /** The addresses on eth0. */
    final SortedSet<IpAddress> own =
            new TreeSet<>(List.of(IpAddress.parse("192.168.0.1"), IpAddress.parse("fd00:192::1")));

    /** The addresses on the dummy link. */
    final SortedSet<IpAddress> bound = new TreeSet<>();

    /** The local routes that no address implies, each with the protocol that added it. */
    final SortedMap<IpAddress, Byte> routes = new TreeMap<>();

    private boolean hasDummy;

    /** A link that is made anew gets a new index. */
    private int dummyIndex = ETH0;

    void deleteDummy() {
        hasDummy = false;
        bound.clear();
    }

    boolean isLocal(IpAddress address) {
        return own.contains(address) || bound.contains(address) || routes.containsKey(address);
    }

    Stream<String> describe() {
        return Stream.of(
                        Stream.of("link").filter(_ -> hasDummy),
                        bound.stream().map(address -> "address " + address),
                        routes.keySet().stream().map(address -> "route " + address))
                .flatMap(lines -> lines);
    }

    @Override
    public boolean isWrite(Message message) {
        return !Set.of(RTM_GETLINK, RTM_GETADDR, RTM_GETROUTE).contains(message.type());
    }

    @Override
    public List<byte[]> handle(Message message) {
        return switch (message.type()) {
            case RTM_NEWLINK, RTM_DELLINK, RTM_GETLINK -> link(message);
            case RTM_NEWADDR, RTM_DELADDR -> editAddress(message);
            case RTM_GETADDR -> addresses(message.payload().get(0));
            case RTM_NEWROUTE, RTM_DELROUTE -> editRoute(message);
            case RTM_GETROUTE -> message.isDump() ? localTable() : lookUp(message);
            default -> throw new Refusal(Errno.EOPNOTSUPP);
        };
    }

    private List<byte[]> link(Message message) {
        assertThat(message.attributesAfter(IFINFOMSG_SIZE).string(IFLA_IFNAME)).isEqualTo("kube-ipvs0");
        if (message.type() == RTM_NEWLINK) {
            Refusal.unless(!hasDummy, Errno.EEXIST);
            hasDummy = true;
            dummyIndex++;
            return List.of();
        }
        Refusal.unless(hasDummy, Errno.ENODEV);
        if (message.type() == RTM_DELLINK) {
            deleteDummy();
            return List.of();
        }
        return List.of(join(new byte[4], hostInt(dummyIndex), new byte[8]));
    }

    private List<byte[]> editAddress(Message message) {
        IpAddress address = IpAddress.of(message.attributesAfter(IFADDRMSG_SIZE).bytes(IFA_LOCAL));
        Refusal.unless(hasDummy && message.payload().getInt(4) == dummyIndex, Errno.ENODEV);
        assertThat(Byte.toUnsignedInt(message.payload().get(1)))
                .as("the prefix length of %s", address)
                .isEqualTo(address.family().bits());
        if (message.type() == RTM_NEWADDR) {
            Refusal.unless(bound.add(address), Errno.EEXIST);
        } else {
            Refusal.unless(bound.remove(address), Errno.EADDRNOTAVAIL);
        }
        return List.of();
    }

    private List<byte[]> addresses(byte family) {
        return Stream.concat(
                        own.stream().map(address -> encodeAddress(address, 24, ETH0)),
                        bound.stream()
                                .map(address ->
                                        encodeAddress(address, address.family().bits(), dummyIndex)))
                .filter(reply -> reply[0] == family)
                .toList();
    }

    private List<byte[]> editRoute(Message message) {
        Wire route = message.attributesAfter(RTMSG_SIZE);
        IpAddress address = IpAddress.of(route.bytes(RTA_DST));
        byte protocol = message.payload().get(5);
        if (message.type() == RTM_NEWROUTE) {
            Refusal.unless(!route.has(RTA_PREFSRC) || isLocal(IpAddress.of(route.bytes(RTA_PREFSRC))), Errno.EINVAL);
            Refusal.unless(routes.putIfAbsent(address, protocol) == null, Errno.EEXIST);
        } else {
            Refusal.unless(routes.remove(address, protocol), Errno.ESRCH);
        }
        return List.of();
    }

    private List<byte[]> localTable() {
        return Stream.concat(
                        Stream.concat(own.stream(), bound.stream()).map(address -> encodeRoute(address, RTPROT_KERNEL)),
                        routes.entrySet().stream().map(route -> encodeRoute(route.getKey(), route.getValue())))
                .toList();
    }

    private List<byte[]> lookUp(Message message) {
        IpAddress address = IpAddress.of(message.attributesAfter(RTMSG_SIZE).bytes(RTA_DST));
        Refusal.unless(isLocal(address), Errno.ENETUNREACH);
        return List.of(encodeRoute(address, RTPROT_KERNEL));
    }

    private static byte[] encodeAddress(IpAddress address, int prefixLength, int link) {
        byte[] header = {address.family().number(), (byte) prefixLength, 0, 0};
        return join(header, hostInt(link), attribute(IFA_LOCAL, address.bytes()));
    }

    private static byte[] encodeRoute(IpAddress address, byte protocol) {
        IpFamily family = address.family();
        byte[] header = {family.number(), (byte) family.bits(), 0, 0, RT_TABLE_LOCAL, protocol, 0, RTN_LOCAL};
        return join(header, hostInt(0), attribute(RTA_DST, address.bytes()));
    }
}
