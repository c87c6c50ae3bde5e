package io.nodeplane.core.net;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.StringJoiner;

/** An IPv4 or IPv6 address as a number. An IPv4 address fills the low 32 bits. */
public record IpAddress(IpFamily family, long high, long low) implements Comparable<IpAddress> {
    /** Reads an address as Kubernetes does: leading zeros are decimal, and an IPv4-mapped address is IPv4. */
    public static IpAddress parse(String text) {
        if (text.indexOf(':') < 0) {
            return parseDotted(text);
        }
        // The JDK would also take brackets, a zone and the digits of other scripts.
        if (!text.chars().allMatch(c -> c == ':' || c == '.' || HexFormat.isHexDigit(c))) {
            throw notAnAddress(text);
        }
        try {
            return of(InetAddress.ofLiteral(text));
        } catch (IllegalArgumentException e) {
            throw notAnAddress(text);
        }
    }

    public static IpAddress of(InetAddress address) {
        return of(address.getAddress());
    }

    /** From 4 or 16 bytes in network order. */
    public static IpAddress of(byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        return switch (bytes.length) {
            case 4 -> new IpAddress(IpFamily.IPV4, 0, Integer.toUnsignedLong(in.getInt()));
            case 16 -> new IpAddress(IpFamily.IPV6, in.getLong(), in.getLong());
            default -> throw new IllegalArgumentException("an address cannot have " + bytes.length + " bytes");
        };
    }

    public static IpAddress wildcard(IpFamily family) {
        return new IpAddress(family, 0, 0);
    }

    public byte[] bytes() {
        return family == IpFamily.IPV4
                ? ByteBuffer.allocate(4).putInt((int) low).array()
                : ByteBuffer.allocate(16).putLong(high).putLong(low).array();
    }

    public InetAddress toInetAddress() {
        try {
            return InetAddress.getByAddress(bytes());
        } catch (UnknownHostException e) {
            throw new AssertionError("4 and 16 bytes are both valid lengths", e);
        }
    }

    public boolean isWildcard() {
        return high == 0 && low == 0;
    }

    public boolean isLoopback() {
        return family == IpFamily.IPV4 ? low >>> 24 == 127 : high == 0 && low == 1;
    }

    public IpAddress and(IpAddress mask) {
        return new IpAddress(family, high & mask.high, low & mask.low);
    }

    @Override
    public int compareTo(IpAddress other) {
        if (family != other.family) {
            return family.compareTo(other.family);
        }
        return high != other.high ? Long.compareUnsigned(high, other.high) : Long.compareUnsigned(low, other.low);
    }

    /** The text of the C library's {@code inet_ntop}, which is what the kernel's tools print. */
    @Override
    public String toString() {
        return family == IpFamily.IPV4 ? dotted() : colonSeparated();
    }

    private String dotted() {
        return (low >>> 24 & 0xff) + "." + (low >>> 16 & 0xff) + "." + (low >>> 8 & 0xff) + "." + (low & 0xff);
    }

    private String colonSeparated() {
        int gapStart = 0;
        int gapLength = 0;
        for (int i = 0, run = 0; i < 8; i++) {
            run = group(i) == 0 ? run + 1 : 0;
            if (run > gapLength) {
                gapStart = i + 1 - run;
                gapLength = run;
            }
        }
        if (gapLength < 2) {
            return groups(0, 8);
        }
        if (gapStart == 0 && gapLength == 6) {
            return "::" + dotted();
        }
        return groups(0, gapStart) + "::" + groups(gapStart + gapLength, 8);
    }

    private String groups(int from, int to) {
        StringJoiner text = new StringJoiner(":");
        for (int i = from; i < to; i++) {
            text.add(Integer.toHexString(group(i)));
        }
        return text.toString();
    }

    private int group(int index) {
        return (int) ((index < 4 ? high : low) >>> (48 - 16 * (index % 4))) & 0xffff;
    }

    private static IpAddress parseDotted(String text) {
        long address = 0;
        int octets = 0;
        int octet = -1;
        for (int i = 0; i <= text.length(); i++) {
            char c = i < text.length() ? text.charAt(i) : '.';
            if (c >= '0' && c <= '9' && octet <= 255) {
                octet = Math.max(octet, 0) * 10 + (c - '0');
            } else if (c == '.' && octet >= 0 && octet <= 255) {
                address = (address << 8) | octet;
                octets++;
                octet = -1;
            } else {
                throw notAnAddress(text);
            }
        }
        if (octets != 4) {
            throw notAnAddress(text);
        }
        return new IpAddress(IpFamily.IPV4, 0, address);
    }

    private static IllegalArgumentException notAnAddress(String text) {
        return new IllegalArgumentException('"' + text + "\" is not an IP address");
    }
}
