package io.nodeplane.netlink;

import static io.nodeplane.netlink.LibC.CALLS;
import static io.nodeplane.netlink.LibC.call;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Optional;

/** A netlink socket, opened on first use. */
final class KernelSocket implements Transport {

    private static final int SOL_SOCKET = 1;
    private static final int SO_SNDBUF = 7;
    private static final int SO_RCVBUF = 8;
    private static final int SO_RCVTIMEO = 20;
    private static final int SO_SNDBUFFORCE = 32;
    private static final int SO_RCVBUFFORCE = 33;
    private static final int SOL_NETLINK = 270;
    private static final int NETLINK_CAP_ACK = 10;
    private static final int NETLINK_EXT_ACK = 11;
    private static final int MSG_TRUNC = 0x20;
    private static final int MSG_DONTWAIT = 0x40;
    private static final int LONGEST_DATAGRAM = 64 * 1024;
    private static final int USUAL_SEND_BUFFER = 128 * 1024;
    private static final int ANSWER_TIMEOUT_SECONDS = 30;
    private static final int CLOSED = -1;

    private final int protocol;
    /** Empty until the socket is opened, as many never are. */
    private ByteBuffer incoming = ByteBuffer.allocate(0);

    private int descriptor = CLOSED;

    KernelSocket(int protocol) {
        this.protocol = protocol;
    }

    @Override
    public void send(ByteBuffer datagram) throws NetlinkException {
        if (descriptor == CLOSED) {
            open();
        }
        if (datagram.limit() > USUAL_SEND_BUFFER) {
            resizeBuffer(SO_SNDBUFFORCE, SO_SNDBUF, datagram.limit());
        }
        call("write to a netlink socket", () -> CALLS.send(descriptor, datagram, datagram.limit(), 0));
    }

    @Override
    public ByteBuffer receive() throws NetlinkException {
        return received(call("read from a netlink socket", () -> read(0)));
    }

    /** Opens the socket as a member of a multicast group. The buffer takes memory only while it holds messages. */
    void subscribe(int group, int bufferSize) throws NetlinkException {
        open();
        resizeBuffer(SO_RCVBUFFORCE, SO_RCVBUF, bufferSize);
        LibC.bind(descriptor, 0, 1 << (group - 1));
    }

    /** The next datagram, if one is waiting. */
    Optional<ByteBuffer> poll() throws NetlinkException {
        long size = call("read from a netlink socket", () -> {
            long result = read(MSG_DONTWAIT);
            return result < 0 && LibC.errno() == Errno.EAGAIN ? 0 : result;
        });
        return size == 0 ? Optional.empty() : Optional.of(received(size));
    }

    @Override
    public void close() {
        if (descriptor != CLOSED) {
            CALLS.close(descriptor);
            descriptor = CLOSED;
        }
    }

    /** With MSG_TRUNC the result is the datagram's true size, so a cut one cannot pass for whole. */
    private long read(int flags) {
        return CALLS.recv(descriptor, incoming, incoming.capacity(), MSG_TRUNC | flags);
    }

    private ByteBuffer received(long size) throws NetlinkException {
        if (size > incoming.capacity()) {
            throw new NetlinkException("read a netlink datagram of " + size + " bytes", Errno.EMSGSIZE, "");
        }
        return incoming.slice(0, (int) size).order(ByteOrder.nativeOrder());
    }

    /** A user namespace may not force a size, and gets as much as net.core.wmem_max or rmem_max allows. */
    private void resizeBuffer(int forcing, int asking, int size) {
        ByteBuffer value = Request.hostOrder(4).putInt(0, size);
        if (CALLS.setsockopt(descriptor, SOL_SOCKET, forcing, value, 4) < 0) {
            CALLS.setsockopt(descriptor, SOL_SOCKET, asking, value, 4);
        }
    }

    private void open() throws NetlinkException {
        if (incoming.capacity() == 0) {
            incoming = ByteBuffer.allocateDirect(LONGEST_DATAGRAM);
        }
        descriptor = LibC.socket(LibC.AF_NETLINK, LibC.SOCK_RAW, protocol);
        ByteBuffer timeval = Request.hostOrder(16).putLong(0, ANSWER_TIMEOUT_SECONDS);
        call("set a netlink timeout", () -> CALLS.setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, timeval, 16));
        // Both options only improve error messages, so a kernel that lacks them is fine.
        ByteBuffer on = Request.hostOrder(4).putInt(0, 1);
        CALLS.setsockopt(descriptor, SOL_NETLINK, NETLINK_CAP_ACK, on, 4);
        CALLS.setsockopt(descriptor, SOL_NETLINK, NETLINK_EXT_ACK, on, 4);
    }
}
