package io.nodeplane.netlink;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Optional;

/** The payload of one message from the kernel, valid only while it is being handled. */
public final class Reply {
    private final ByteBuffer payload;

    Reply(ByteBuffer payload) {
        this.payload = payload;
    }

    /** The family's fixed header, in host byte order. */
    public ByteBuffer header(int size) throws NetlinkException {
        requireAtLeast(size);
        return payload.slice(0, size).order(ByteOrder.nativeOrder());
    }

    /** The attributes that follow a fixed header of the given size. */
    public Attributes attributesAfter(int headerSize) throws NetlinkException {
        requireAtLeast(headerSize);
        return new Attributes(payload.slice(headerSize, payload.limit() - headerSize));
    }

    private void requireAtLeast(int size) throws NetlinkException {
        if (size < 0 || payload.limit() < size) {
            throw NetlinkException.malformed("a message is shorter than its header");
        }
    }

    @FunctionalInterface
    public interface Handler {
        void accept(Reply reply) throws NetlinkException;
    }

    @FunctionalInterface
    public interface Decoder<T> {
        /** Returns nothing for a reply that is of no interest. */
        Optional<T> decode(Reply reply) throws NetlinkException;
    }
}
