package io.nodeplane.nftables.rule;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import java.nio.ByteOrder;
import java.util.List;

/** The type of one field of a set's key or data. A value takes whole 32-bit words, as it does in a register. */
public enum FieldType {
    IPV4_ADDR(7, 1, "ip daddr"),
    IPV6_ADDR(8, 4, "ip6 daddr"),
    INET_PROTO(12, 1, "meta l4proto"),
    INET_SERVICE(13, 1, "th dport"),
    INTEGER(4, 1, "numgen random mod 1");

    private final int number;
    private final int words;
    private final String sample;

    FieldType(int number, int words, String sample) {
        this.number = number;
        this.words = words;
        this.sample = sample;
    }

    public static FieldType addressOf(IpFamily family) {
        return family == IpFamily.IPV4 ? IPV4_ADDR : IPV6_ADDR;
    }

    public static int wordsOf(List<FieldType> types) {
        int words = 0;
        for (FieldType type : types) {
            words += type.words;
        }
        return words;
    }

    /** The number by which {@code nft} knows the type. The kernel only stores it. */
    public int number() {
        return number;
    }

    public int words() {
        return words;
    }

    /** Converts one word of a value to the kernel's form, as a big-endian number. */
    public int encode(int word) {
        return switch (this) {
            case IPV4_ADDR, IPV6_ADDR -> word;
            case INET_PROTO -> word << 24;
            case INET_SERVICE -> word << 16;
            case INTEGER -> ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN ? word : Integer.reverseBytes(word);
        };
    }

    public int decode(int word) {
        return switch (this) {
            case IPV4_ADDR, IPV6_ADDR, INTEGER -> encode(word);
            case INET_PROTO -> word >>> 24;
            case INET_SERVICE -> word >>> 16;
        };
    }

    /** An expression of this type, for a {@code typeof} declaration. */
    String sample() {
        return sample;
    }

    String print(int[] value, int from) {
        return switch (this) {
            case IPV4_ADDR -> Words.address(IpFamily.IPV4, value, from).toString();
            case IPV6_ADDR -> Words.address(IpFamily.IPV6, value, from).toString();
            case INET_PROTO ->
                Protocol.numbered(value[from]).map(Protocol::lowerCase).orElseGet(() -> Integer.toString(value[from]));
            case INET_SERVICE, INTEGER -> Integer.toUnsignedString(value[from]);
        };
    }
}
