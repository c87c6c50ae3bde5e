package io.nodeplane.netlink;

import java.nio.ByteBuffer;

/** Carries datagrams to and from the kernel. */
public interface Transport extends AutoCloseable {
    /** Sends the bytes between 0 and the buffer's limit. */
    void send(ByteBuffer datagram) throws NetlinkException;

    /** The next datagram, valid until the following call. */
    ByteBuffer receive() throws NetlinkException;

    /** Drops the connection with all that is unread. The next {@link #send} opens a new one. */
    @Override
    void close();
}
