package io.nodeplane.ipset;

import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import java.net.Inet4Address;
import java.net.InetAddress;

/** Entries as netlink attributes. */
final class EntryCodec {
    /** ipset insists that numbers are flagged as being in network order. */
    static final int NLA_F_NET_BYTEORDER = 0x4000;

    static final int IPSET_ATTR_PORT = 4;

    private static final int IPSET_ATTR_IP = 1;
    private static final int IPSET_ATTR_PROTO = 7;
    private static final int IPSET_ATTR_IP2 = 20;
    private static final int IPSET_ATTR_CIDR2 = 21;
    private static final int IPSET_ATTR_IPADDR_IPV4 = 1;
    private static final int IPSET_ATTR_IPADDR_IPV6 = 2;

    private EntryCodec() {}

    static Request encode(SetEntry entry, Request out) {
        return switch (entry) {
            case SetEntry.Port(int port) -> out.be16(IPSET_ATTR_PORT | NLA_F_NET_BYTEORDER, port);
            case SetEntry.Ip(InetAddress ip) -> address(IPSET_ATTR_IP, ip, out);
            case SetEntry.IpAndPort(InetAddress ip, int protocol, int port) ->
                address(IPSET_ATTR_IP, ip, out)
                        .u8(IPSET_ATTR_PROTO, protocol)
                        .be16(IPSET_ATTR_PORT | NLA_F_NET_BYTEORDER, port);
            case SetEntry.WithIp(SetEntry first, InetAddress ip) -> address(IPSET_ATTR_IP2, ip, encode(first, out));
            case SetEntry.WithNet(SetEntry first, InetAddress base, int length) ->
                address(IPSET_ATTR_IP2, base, encode(first, out)).u8(IPSET_ATTR_CIDR2, length);
        };
    }

    static SetEntry decode(SetType type, Attributes in) throws NetlinkException {
        return switch (type) {
            case BITMAP_PORT -> new SetEntry.Port(in.be16(IPSET_ATTR_PORT));
            case HASH_IP -> new SetEntry.Ip(address(IPSET_ATTR_IP, in));
            case HASH_IP_PORT -> ipAndPort(in);
            case HASH_IP_PORT_IP -> new SetEntry.WithIp(ipAndPort(in), address(IPSET_ATTR_IP2, in));
            case HASH_IP_PORT_NET ->
                new SetEntry.WithNet(ipAndPort(in), address(IPSET_ATTR_IP2, in), in.u8(IPSET_ATTR_CIDR2));
        };
    }

    private static SetEntry.IpAndPort ipAndPort(Attributes in) throws NetlinkException {
        return new SetEntry.IpAndPort(address(IPSET_ATTR_IP, in), in.u8(IPSET_ATTR_PROTO), in.be16(IPSET_ATTR_PORT));
    }

    private static Request address(int attribute, InetAddress ip, Request out) {
        int kind = ip instanceof Inet4Address ? IPSET_ATTR_IPADDR_IPV4 : IPSET_ATTR_IPADDR_IPV6;
        return out.nested(attribute, inner -> inner.bytes(kind | NLA_F_NET_BYTEORDER, ip.getAddress()));
    }

    private static InetAddress address(int attribute, Attributes in) throws NetlinkException {
        Attributes inner = in.nested(attribute);
        return inner.address(inner.has(IPSET_ATTR_IPADDR_IPV4) ? IPSET_ATTR_IPADDR_IPV4 : IPSET_ATTR_IPADDR_IPV6);
    }
}
