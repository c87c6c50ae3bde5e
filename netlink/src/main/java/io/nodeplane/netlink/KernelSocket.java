package io.nodeplane.netlink;

import static io.nodeplane.netlink.LibC.CALLS;
import static io.nodeplane.netlink.LibC.call;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A netlink socket, opened on first use. */
final class KernelSocket implements Transport {

    private static final int SOL_SOCKET = 1;
    private static final int SO_RCVTIMEO = 20;
    private static final int SOL_NETLINK = 270;
    private static final int NETLINK_CAP_ACK = 10;
    private static final int NETLINK_EXT_ACK = 11;
    private static final int MSG_TRUNC = 0x20;
    private static final int ANSWER_TIMEOUT_SECONDS = 30;
    private static final int CLOSED = -1;

    private final int protocol;
    private final ByteBuffer incoming = ByteBuffer.allocateDirect(64 * 1024);
    private int descriptor = CLOSED;

    KernelSocket(int protocol) {
        this.protocol = protocol;
    }

    @Override
    public void send(ByteBuffer datagram) throws NetlinkException {
        if (descriptor == CLOSED) {
            open();
        }
        call("write to a netlink socket", () -> CALLS.send(descriptor, datagram, datagram.limit(), 0));
    }

    @Override
    public ByteBuffer receive() throws NetlinkException {
        // With MSG_TRUNC the result is the datagram's true size, so a cut one cannot pass for whole.
        long size = call(
                "read from a netlink socket", () -> CALLS.recv(descriptor, incoming, incoming.capacity(), MSG_TRUNC));
        if (size > incoming.capacity()) {
            throw new NetlinkException("read a netlink datagram of " + size + " bytes", Errno.EMSGSIZE, "");
        }
        return incoming.slice(0, (int) size).order(ByteOrder.nativeOrder());
    }

    @Override
    public void close() {
        if (descriptor != CLOSED) {
            CALLS.close(descriptor);
            descriptor = CLOSED;
        }
    }

    private void open() throws NetlinkException {
        descriptor = LibC.socket(LibC.AF_NETLINK, LibC.SOCK_RAW, protocol);
        ByteBuffer timeval = Request.hostOrder(16).putLong(0, ANSWER_TIMEOUT_SECONDS);
        call("set a netlink timeout", () -> CALLS.setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, timeval, 16));
        // Both options only improve error messages, so a kernel that lacks them is fine.
        ByteBuffer on = Request.hostOrder(4).putInt(0, 1);
        CALLS.setsockopt(descriptor, SOL_NETLINK, NETLINK_CAP_ACK, on, 4);
        CALLS.setsockopt(descriptor, SOL_NETLINK, NETLINK_EXT_ACK, on, 4);
    }
}
