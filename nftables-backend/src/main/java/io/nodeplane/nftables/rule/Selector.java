package io.nodeplane.nftables.rule;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/**
 * Something that a rule can read from a packet, or several such things in a row.
 *
 * @param loadAt gives the expressions that load it, starting at a word of the registers
 */
public record Selector(String text, List<FieldType> types, IntFunction<List<Expression>> loadAt) {
    private static final int NFT_META_L4PROTO = 16;
    private static final int NFT_CT_DST_IP = 20;
    private static final int NFT_CT_DST_IP6 = 22;

    public static final Selector PROTOCOL =
            single("meta l4proto", FieldType.INET_PROTO, at -> Expression.meta(at, NFT_META_L4PROTO));
    public static final Selector SOURCE_PORT = port("th sport", 0);
    public static final Selector DESTINATION_PORT = port("th dport", 2);

    public static Selector source(IpFamily family) {
        return address(family, "saddr", family == IpFamily.IPV4 ? 12 : 8);
    }

    public static Selector destination(IpFamily family) {
        return address(family, "daddr", destinationOffset(family));
    }

    /** The destination that conntrack saw, whatever the packet holds by now. */
    public static Selector originalDestination(IpFamily family) {
        return single(
                "ct original " + keyword(family) + " daddr",
                FieldType.addressOf(family),
                at -> Expression.ctOriginal(at, family == IpFamily.IPV4 ? NFT_CT_DST_IP : NFT_CT_DST_IP6));
    }

    public static Selector random(int modulus) {
        return single("numgen random mod " + modulus, FieldType.INTEGER, at -> Expression.random(at, modulus));
    }

    /** The family's name in the syntax of {@code nft}. */
    public static String keyword(IpFamily family) {
        return family == IpFamily.IPV4 ? "ip" : "ip6";
    }

    public Selector then(Selector next) {
        return new Selector(
                text + " . " + next.text,
                Stream.concat(types.stream(), next.types.stream()).toList(),
                at -> concat(loadAt.apply(at), next.loadAt.apply(at + words())));
    }

    /** The modulus is unsigned. With a seed of 0, the kernel would choose one. */
    public Selector hashed(int modulus, int seed) {
        return new Selector(
                "jhash " + text + " mod " + Integer.toUnsignedString(modulus) + " seed 0x" + Integer.toHexString(seed),
                List.of(FieldType.INTEGER),
                at -> concat(loadAt.apply(at + 1), List.of(Expression.jhash(at, at + 1, words(), modulus, seed))));
    }

    /** For an address alone. */
    public Selector masked(IpAddress mask) {
        byte[] bits = mask.bytes();
        return new Selector(
                text + " & " + mask,
                types,
                at -> concat(loadAt.apply(at), List.of(Expression.bitwise(at, bits, new byte[bits.length]))));
    }

    static int destinationOffset(IpFamily family) {
        return family == IpFamily.IPV4 ? 16 : 24;
    }

    int words() {
        return FieldType.wordsOf(types);
    }

    /** Loads it at the start of the registers, and goes on with {@code rest}. */
    List<Expression> before(Expression... rest) {
        return concat(loadAt.apply(0), List.of(rest));
    }

    static List<Expression> concat(List<Expression> first, List<Expression> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }

    private static Selector address(IpFamily family, String field, int offset) {
        return single(
                keyword(family) + " " + field,
                FieldType.addressOf(family),
                at -> Expression.payload(at, Expression.NFT_PAYLOAD_NETWORK_HEADER, offset, family.bits() / 8));
    }

    private static Selector port(String text, int offset) {
        return single(
                text,
                FieldType.INET_SERVICE,
                at -> Expression.payload(at, Expression.NFT_PAYLOAD_TRANSPORT_HEADER, offset, 2));
    }

    private static Selector single(String text, FieldType type, IntFunction<Expression> load) {
        return new Selector(text, List.of(type), at -> List.of(load.apply(at)));
    }
}
