package io.nodeplane.netlink;

import java.nio.ByteBuffer;

/** Asks the kernel through {@code getsockopt}, as tables that are older than netlink require. */
public final class SocketOptions {
    private static final int SOCK_DGRAM = 2;

    private SocketOptions() {}

    /** {@code struct} holds the query, and the kernel overwrites it with the result. */
    public static void query(String action, int domain, int level, int option, ByteBuffer struct)
            throws NetlinkException {
        int socket = LibC.socket(domain, SOCK_DGRAM, 0);
        try {
            ByteBuffer length = Request.hostOrder(4).putInt(0, struct.capacity());
            LibC.call(action, () -> LibC.CALLS.getsockopt(socket, level, option, struct, length));
        } finally {
            LibC.CALLS.close(socket);
        }
    }
}
