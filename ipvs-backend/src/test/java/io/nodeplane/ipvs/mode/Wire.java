package io.nodeplane.ipvs.mode;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.netlink.Errno;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** Netlink attributes from the kernel's side. It shares no code with the encoder and decoder under test. */
final class Wire {
    private final Map<Integer, byte[]> values = new HashMap<>();

    Wire(byte[] bytes, int from) {
        ByteBuffer in = host(bytes);
        int at = from;
        while (at < bytes.length) {
            int length = Short.toUnsignedInt(in.getShort(at));
            values.put(in.getShort(at + 2) & 0x3fff, Arrays.copyOfRange(bytes, at + 4, at + length));
            at += aligned(length);
        }
    }

    boolean has(int type) {
        return values.containsKey(type);
    }

    byte[] bytes(int type) {
        Refusal.unless(has(type), Errno.EINVAL);
        return values.get(type);
    }

    Wire nested(int type) {
        return new Wire(bytes(type), 0);
    }

    String string(int type) {
        return new String(bytes(type), 0, bytes(type).length - 1, UTF_8);
    }

    int u16(int type) {
        return Short.toUnsignedInt(host(bytes(type)).getShort());
    }

    int u32(int type) {
        return host(bytes(type)).getInt();
    }

    int be16(int type) {
        return Short.toUnsignedInt(ByteBuffer.wrap(bytes(type)).getShort());
    }

    int be32(int type) {
        return ByteBuffer.wrap(bytes(type)).getInt();
    }

    static byte[] attribute(int type, byte[]... parts) {
        byte[] value = join(parts);
        return host(new byte[4 + aligned(value.length)])
                .putShort((short) (4 + value.length))
                .putShort((short) type)
                .put(value)
                .array();
    }

    static byte[] join(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Stream.of(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }

    static byte[] text(String value) {
        return (value + '\0').getBytes(UTF_8);
    }

    static byte[] hostShort(int value) {
        return host(new byte[2]).putShort((short) value).array();
    }

    static byte[] hostInt(int value) {
        return host(new byte[4]).putInt(value).array();
    }

    static byte[] networkShort(int value) {
        return ByteBuffer.allocate(2).putShort((short) value).array();
    }

    static byte[] networkInt(int value) {
        return ByteBuffer.allocate(4).putInt(value).array();
    }

    static ByteBuffer host(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
    }

    private static int aligned(int length) {
        return (length + 3) & ~3;
    }

    /** Ends the handling of a message with an errno. */
    static final class Refusal extends RuntimeException {
        final int errno;

        Refusal(int errno) {
            super("errno " + errno);
            this.errno = errno;
        }

        static void unless(boolean condition, int errno) {
            if (!condition) {
                throw new Refusal(errno);
            }
        }
    }
}
