package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import io.nodeplane.netlink.SocketOptions;
import java.nio.ByteBuffer;

/** Queries the legacy tables through {@code getsockopt}, as they have no netlink interface. */
final class Xtables {
    private static final int SOL_IP = 0;
    private static final int SOL_IPV6 = 41;

    private Xtables() {}

    /** Each query's struct starts with a table or extension name. Returns the struct as the kernel has filled it. */
    static ByteBuffer query(String action, IpFamily family, int option, String name, int size) throws NetlinkException {
        ByteBuffer struct = Request.hostOrder(size).put(0, name.getBytes(US_ASCII));
        SocketOptions.query(action, family.number(), family == IpFamily.IPV4 ? SOL_IP : SOL_IPV6, option, struct);
        return struct;
    }
}
