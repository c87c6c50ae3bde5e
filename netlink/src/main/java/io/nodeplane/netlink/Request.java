package io.nodeplane.netlink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Set;
import java.util.function.Consumer;

/** One message to the kernel. Append the family's fixed header first, then attributes. */
public final class Request {
    public static final int NLM_F_EXCL = 0x200;
    public static final int NLM_F_CREATE = 0x400;

    private static final int NLM_F_REQUEST = 0x1;
    private static final int LONGEST_ATTRIBUTE = 0xffff;

    private final String action;
    private final int type;
    private final int flags;
    private ByteBuffer payload = ByteBuffer.allocate(128).order(ByteOrder.nativeOrder());
    private Set<Integer> harmless = Set.of();

    /** @param action what the message does, for errors: "delete a conntrack entry" */
    public Request(String action, int type, int flags) {
        this.action = action;
        this.type = type;
        this.flags = flags;
    }

    /** Counts these errors as success, which makes "add" and "delete" idempotent. */
    public Request tolerating(Integer... errnos) {
        harmless = Set.of(errnos);
        return this;
    }

    /** Appends bytes as they are, padded to netlink's alignment. */
    public Request header(byte... bytes) {
        room(bytes.length).put(bytes).position(Frame.align(payload.position()));
        return this;
    }

    public Request bytes(int attribute, byte... value) {
        room(Attributes.HEADER)
                .putShort(lengthField(Attributes.HEADER + value.length))
                .putShort((short) attribute);
        return header(value);
    }

    public Request string(int attribute, String value) {
        return bytes(attribute, (value + '\0').getBytes(UTF_8));
    }

    public Request u8(int attribute, int value) {
        return bytes(attribute, (byte) value);
    }

    public Request u16(int attribute, int value) {
        return bytes(attribute, hostOrder(2).putShort((short) value).array());
    }

    public Request u32(int attribute, int value) {
        return bytes(attribute, hostOrder(4).putInt(value).array());
    }

    public Request be16(int attribute, int value) {
        return bytes(attribute, ByteBuffer.allocate(2).putShort((short) value).array());
    }

    public Request be32(int attribute, int value) {
        return bytes(attribute, ByteBuffer.allocate(4).putInt(value).array());
    }

    public Request be64(int attribute, long value) {
        return bytes(attribute, ByteBuffer.allocate(8).putLong(value).array());
    }

    /** Wraps the attributes that {@code content} appends. */
    public Request nested(int attribute, Consumer<Request> content) {
        int start = payload.position();
        bytes(attribute | Attributes.NLA_F_NESTED);
        content.accept(this);
        payload.putShort(start, lengthField(payload.position() - start));
        return this;
    }

    public Request nested(int attribute, WordAttributes content) {
        return nested(attribute, _ -> content.writeTo(room(content.size())));
    }

    /** A buffer for one of the kernel's structs. */
    public static ByteBuffer hostOrder(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.nativeOrder());
    }

    /** The attributes appended so far, to compare with the kernel's. */
    public Attributes attributesAfter(int headerSize) {
        return new Attributes(payload.slice(headerSize, payload.position() - headerSize));
    }

    public String action() {
        return action;
    }

    boolean tolerates(int errno) {
        return harmless.contains(errno);
    }

    int size() {
        return Frame.HEADER + payload.position();
    }

    void writeTo(ByteBuffer out, int extraFlags, int sequence) {
        out.putInt(size())
                .putShort((short) type)
                .putShort((short) (NLM_F_REQUEST | flags | extraFlags))
                .putInt(sequence)
                .putInt(0)
                .put(payload.array(), 0, payload.position());
    }

    private short lengthField(int length) {
        if (length > LONGEST_ATTRIBUTE) {
            throw new IllegalArgumentException(
                    "cannot " + action + ": an attribute has " + length + " bytes, and " + LONGEST_ATTRIBUTE + " fit");
        }
        return (short) length;
    }

    private ByteBuffer room(int bytes) {
        if (payload.remaining() < Frame.align(bytes)) {
            payload = hostOrder(2 * payload.capacity() + Frame.align(bytes)).put(payload.flip());
        }
        return payload;
    }
}
