package io.nodeplane.document;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** The few forms of ASN.1's distinguished encoding that keys, signing requests and self-signed certificates need. */
public final class Der {
    private static final int INTEGER = 0x02;
    private static final int BIT_STRING = 0x03;
    private static final int OCTET_STRING = 0x04;
    private static final int UTC_TIME = 0x17;
    private static final int GENERALIZED_TIME = 0x18;
    private static final int SEQUENCE = 0x30;
    private static final int SET = 0x31;
    private static final int CONTEXT_PRIMITIVE = 0x80;
    private static final int CONTEXT_CONSTRUCTED = 0xa0;
    private static final int LONG_FORM = 0x80;

    private Der() {}

    public static byte[] sequence(byte[]... elements) {
        return element(SEQUENCE, elements);
    }

    public static byte[] setOf(byte[] only) {
        return element(SET, only);
    }

    public static byte[] integer(long value) {
        return element(INTEGER, BigInteger.valueOf(value).toByteArray());
    }

    public static byte[] octets(byte[] content) {
        return element(OCTET_STRING, content);
    }

    public static byte[] bits(byte[] content) {
        return element(BIT_STRING, new byte[] {0}, content);
    }

    /** {@code [number]}, around whole elements. */
    public static byte[] tagged(int number, byte[]... elements) {
        return element(CONTEXT_CONSTRUCTED | number, elements);
    }

    /** {@code [number] IMPLICIT}, for a string. */
    public static byte[] taggedString(int number, byte[] content) {
        return element(CONTEXT_PRIMITIVE | number, content);
    }

    /** RFC 5280 wants two digits for the years in which they are unambiguous. */
    public static byte[] time(Instant time) {
        var utc = time.atOffset(ZoneOffset.UTC);
        boolean brief = utc.getYear() >= 1950 && utc.getYear() < 2050;
        String text = DateTimeFormatter.ofPattern((brief ? "uu" : "uuuu") + "MMddHHmmss'Z'")
                .format(utc);
        return element(brief ? UTC_TIME : GENERALIZED_TIME, text.getBytes(US_ASCII));
    }

    /** Throws an unchecked exception if a length is wrong. */
    public static List<byte[]> elementsOf(byte[] sequence) {
        List<byte[]> elements = new ArrayList<>();
        int start = 2 + lengthBytes(sequence[1]);
        while (start < sequence.length) {
            int extra = lengthBytes(sequence[start + 1]);
            int length = extra == 0
                    ? sequence[start + 1] & 0x7f
                    : new BigInteger(1, sequence, start + 2, extra).intValueExact();
            int size = Math.addExact(2 + extra, length);
            Objects.checkFromIndexSize(start, size, sequence.length);
            elements.add(Arrays.copyOfRange(sequence, start, start + size));
            start += size;
        }
        return elements;
    }

    private static int lengthBytes(byte first) {
        return (first & LONG_FORM) == 0 ? 0 : first & 0x7f;
    }

    private static byte[] element(int tag, byte[]... parts) {
        int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write(tag);
        if (length < LONG_FORM) {
            out.write(length);
        } else {
            int bytes = Integer.BYTES - Integer.numberOfLeadingZeros(length) / Byte.SIZE;
            out.write(LONG_FORM | bytes);
            for (int i = bytes - 1; i >= 0; i--) {
                out.write(length >> (Byte.SIZE * i));
            }
        }
        for (byte[] part : parts) {
            out.writeBytes(part);
        }
        return out.toByteArray();
    }
}
