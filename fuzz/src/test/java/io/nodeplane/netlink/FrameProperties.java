package io.nodeplane.netlink;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

public final class FrameProperties {
    private FrameProperties() {}

    public static void anyDatagramIsReadOrMalformed(byte[] datagram) {
        readOrMalformed(() -> {
            for (Frame frame : Frame.split(ByteBuffer.wrap(datagram).order(ByteOrder.nativeOrder()))) {
                readOrMalformed(frame::errno);
                readOrMalformed(frame::explanation);
                readOrMalformed(() -> walk(frame.body().attributesAfter(4), 0));
            }
        });
    }

    public static void attributesComeBack(FuzzedDataProvider data) throws NetlinkException {
        byte[] bytes = data.consumeBytes(data.consumeInt(0, 300));
        int number = data.consumeInt();
        Request message = new Request("", 0x20, 0)
                .bytes(1, bytes)
                .nested(2, inner -> inner.bytes(1, bytes).be32(2, number))
                .nested(2, inner -> inner.u16(1, number))
                .u32(3, number);
        Attributes read = Frame.split(datagramOf(message)).getFirst().body().attributesAfter(0);
        assertThat(read.bytes(1)).isEqualTo(bytes);
        assertThat(read.nested(2).be32(2)).isEqualTo(number);
        assertThat(read.allNested(2).getLast().u16(1)).isEqualTo(number & 0xffff);
        assertThat(read.u32(3)).isEqualTo(number);
        anyDatagramIsReadOrMalformed(damage(datagramOf(message), 0, data).array());
    }

    /** The message decodes to the value, and a damaged copy decodes to something or is reported as malformed. */
    public static <T> void decodesTo(T expected, Request message, Reply.Decoder<T> decoder, FuzzedDataProvider data)
            throws NetlinkException {
        assertThat(decoder.decode(Frame.split(datagramOf(message)).getFirst().body()))
                .contains(expected);
        Reply damaged = Frame.split(damage(datagramOf(message), Frame.HEADER, data))
                .getFirst()
                .body();
        readOrMalformed(() -> decoder.decode(damaged));
    }

    public static InetAddress address(boolean v6, FuzzedDataProvider data) throws UnknownHostException {
        byte[] bytes = Arrays.copyOf(data.consumeBytes(v6 ? 16 : 4), v6 ? 16 : 4);
        return v6 ? Inet6Address.getByAddress(null, bytes, -1) : InetAddress.getByAddress(bytes);
    }

    private static void walk(Attributes attributes, int depth) throws NetlinkException {
        for (int each = 0; each < 4 && depth < 3; each++) {
            int type = each;
            if (attributes.has(type)) {
                readOrMalformed(() -> attributes.string(type));
                readOrMalformed(() -> attributes.address(type));
                readOrMalformed(() -> attributes.u8(type));
                readOrMalformed(() -> attributes.be16(type));
                readOrMalformed(() -> attributes.u32(type));
                readOrMalformed(() -> attributes.be64(type));

                readOrMalformed(() -> walk(attributes.allNested(type).getLast(), depth + 1));
            }
        }
    }

    private static ByteBuffer datagramOf(Request message) {
        ByteBuffer datagram = Request.hostOrder(message.size());
        message.writeTo(datagram, 0, 1);
        return datagram.flip();
    }

    private static ByteBuffer damage(ByteBuffer datagram, int from, FuzzedDataProvider data) {
        while (data.remainingBytes() > 0) {
            datagram.put(data.consumeInt(from, datagram.limit() - 1), data.consumeByte());
        }
        return datagram;
    }

    private static void readOrMalformed(Reading reading) {
        try {
            reading.read();
        } catch (NetlinkException e) {
            assertThat(e.errno()).isEqualTo(Errno.EBADMSG);
        }
    }

    private interface Reading {
        void read() throws NetlinkException;
    }
}
