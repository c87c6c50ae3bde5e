package io.nodeplane.ipset;

import java.net.InetAddress;

/** A member of a set. Protocols are the numbers of the IP header. */
public sealed interface SetEntry {
    record Port(int port) implements SetEntry {}

    record Ip(InetAddress ip) implements SetEntry {}

    record IpAndPort(InetAddress ip, int protocol, int port) implements SetEntry {}

    record WithIp(IpAndPort first, InetAddress ip) implements SetEntry {}

    /** The kernel cannot hold a range with prefix length 0. */
    record WithNet(IpAndPort first, InetAddress base, int prefixLength) implements SetEntry {}
}
