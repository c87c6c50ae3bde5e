package io.nodeplane.core.source;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Walks a protobuf message that is too large to hold. Throws {@link IllegalArgumentException} for malformed bytes. */
final class MessageStream {
    /** The end of the outermost message, which is wherever the stream ends. */
    static final long END_OF_STREAM = Long.MAX_VALUE;

    /** A nested message, whose bytes come next in the stream. The caller must read them, skip them or walk them. */
    record Nested(int number, long end) {}

    private final InputStream in;
    private long position;

    /** The stream must support {@code mark}. */
    MessageStream(InputStream in) {
        this.in = in;
    }

    /** The next nested message of the one that ends at that position, or null if it has no more. */
    @Nullable
    Nested next(long end) throws IOException {
        while (end == END_OF_STREAM ? hasMore() : position < end) {
            long tag = varint();
            int type = (int) tag & 7;
            if (type == Message.VARINT) {
                varint();
            }
            long length = switch (type) {
                case Message.VARINT -> 0;
                case Message.FIXED_64 -> 8;
                case Message.DELIMITED -> varint();
                case Message.FIXED_32 -> 4;
                default -> throw Message.malformed();
            };
            if (length < 0 || length >= END_OF_STREAM - position || length > end - position) {
                throw Message.malformed();
            }
            Nested field = new Nested((int) (tag >>> 3), position + length);
            if (type == Message.DELIMITED) {
                return field;
            }
            skip(field);
        }
        return null;
    }

    Message read(Nested field) throws IOException {
        byte[] bytes = in.readNBytes(Math.clamp(field.end() - position, 0, Integer.MAX_VALUE));
        position += bytes.length;
        if (position != field.end()) {
            throw Message.malformed();
        }
        return new Message(bytes, 0, bytes.length);
    }

    void skip(Nested field) throws IOException {
        try {
            in.skipNBytes(field.end() - position);
        } catch (EOFException e) {
            throw Message.malformed();
        }
        position = field.end();
    }

    private boolean hasMore() throws IOException {
        in.mark(1);
        boolean more = in.read() >= 0;
        in.reset();
        return more;
    }

    private long varint() throws IOException {
        long value = 0;
        for (int shift = 0; shift < Long.SIZE; shift += 7) {
            int next = in.read();
            if (next < 0) {
                break;
            }
            position++;
            value |= (long) (next & 0x7f) << shift;
            if (next < 0x80) {
                return value;
            }
        }
        throw Message.malformed();
    }
}
