package io.nodeplane.nftables.rule;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Request;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * One instruction of a rule's bytecode. A register is given as the number of 32-bit words before it.
 *
 * <p>Each expression has its own {@code NFTA_*} attributes in {@code nf_tables.h}. They are written as numbers, in the
 * order of the names in the comment above them.
 *
 * @param module the kernel module that provides it
 */
public record Expression(String name, String module, Consumer<Request> attributes) {
    static final int NF_DROP = 0;
    static final int NFT_JUMP = -3;
    static final int NFT_GOTO = -4;
    static final int NFT_RETURN = -5;

    static final int NFT_PAYLOAD_NETWORK_HEADER = 1;
    static final int NFT_PAYLOAD_TRANSPORT_HEADER = 2;

    private static final String CORE = "nf_tables";
    private static final int NFTA_DATA_VALUE = 1;
    private static final int NFTA_DATA_VERDICT = 2;
    private static final int NFT_REG_VERDICT = 0;
    private static final int NFT_REG_1 = 1;
    private static final int NFT_REG32_00 = 8;
    private static final int NFT_PAYLOAD_L4CSUM_PSEUDOHDR = 1;
    private static final int IPV4_CHECKSUM_OFFSET = 10;
    private static final byte IP_CT_DIR_ORIGINAL = 0;
    private static final int NFT_FIB_RESULT_ADDRTYPE = 3;
    private static final int NFT_NG_RANDOM = 1;
    private static final int NFT_HASH_JENKINS = 0;
    private static final int NFT_DYNSET_OP_UPDATE = 1;
    private static final int NFT_DYNSET_OP_DELETE = 2;
    private static final int NFT_NAT_DNAT = 1;
    private static final int NF_NAT_RANGE_PROTO_RANDOM_FULLY = 0x10;
    private static final int NFT_REJECT_ICMP_UNREACH = 0;
    private static final int ICMP_PORT_UNREACH = 3;
    private static final int ICMPV6_PORT_UNREACH = 4;

    /** DREG, BASE, OFFSET, LEN. */
    static Expression payload(int to, int base, int offset, int length) {
        return new Expression(
                "payload",
                CORE,
                out -> out.be32(1, register(to)).be32(2, base).be32(3, offset).be32(4, length));
    }

    /** SREG, BASE, OFFSET, LEN, CSUM_TYPE, CSUM_OFFSET, CSUM_FLAGS. IPv6 has no checksum of its own. */
    static Expression writeAddress(IpFamily family, int offset) {
        boolean v4 = family == IpFamily.IPV4;
        return new Expression(
                "payload",
                CORE,
                out -> out.be32(5, register(0))
                        .be32(2, NFT_PAYLOAD_NETWORK_HEADER)
                        .be32(3, offset)
                        .be32(4, family.bits() / 8)
                        .be32(6, v4 ? 1 : 0)
                        .be32(7, v4 ? IPV4_CHECKSUM_OFFSET : 0)
                        .be32(8, NFT_PAYLOAD_L4CSUM_PSEUDOHDR));
    }

    /** DREG, KEY. */
    static Expression meta(int to, int key) {
        return new Expression("meta", CORE, out -> out.be32(1, register(to)).be32(2, key));
    }

    /** SREG, KEY. */
    static Expression writeMeta(int key) {
        return new Expression("meta", CORE, out -> out.be32(3, register(0)).be32(2, key));
    }

    /** DREG, KEY. */
    static Expression ct(int key) {
        return new Expression("ct", "nft_ct", out -> out.be32(1, register(0)).be32(2, key));
    }

    /** DREG, KEY, DIRECTION. */
    static Expression ctOriginal(int to, int key) {
        return new Expression(
                "ct", "nft_ct", out -> out.be32(1, register(to)).be32(2, key).u8(3, IP_CT_DIR_ORIGINAL));
    }

    /** DREG, RESULT, FLAGS. */
    static Expression addressType(IpFamily family, int flags) {
        return new Expression(
                "fib",
                "nft_fib_" + suffix(family),
                out -> out.be32(1, register(0)).be32(2, NFT_FIB_RESULT_ADDRTYPE).be32(3, flags));
    }

    /** DREG, MODULUS, TYPE. */
    static Expression random(int to, int modulus) {
        return new Expression(
                "numgen",
                "nft_numgen",
                out -> out.be32(1, register(to)).be32(2, modulus).be32(3, NFT_NG_RANDOM));
    }

    /** SREG, DREG, LEN, MODULUS, SEED, TYPE. */
    static Expression jhash(int to, int from, int words, int modulus, int seed) {
        return new Expression(
                "hash",
                "nft_hash",
                out -> out.be32(1, register(from))
                        .be32(2, register(to))
                        .be32(3, 4 * words)
                        .be32(4, modulus)
                        .be32(5, seed)
                        .be32(7, NFT_HASH_JENKINS));
    }

    /** SREG, DREG, LEN, MASK, XOR. */
    static Expression bitwise(int at, byte[] mask, byte[] xor) {
        return new Expression(
                "bitwise",
                CORE,
                out -> out.be32(1, register(at))
                        .be32(2, register(at))
                        .be32(3, mask.length)
                        .nested(4, data -> data.bytes(NFTA_DATA_VALUE, mask))
                        .nested(5, data -> data.bytes(NFTA_DATA_VALUE, xor)));
    }

    /** SREG, OP, DATA. */
    static Expression compare(boolean equal, byte[] value) {
        return new Expression(
                "cmp",
                CORE,
                out -> out.be32(1, register(0))
                        .be32(2, equal ? 0 : 1)
                        .nested(3, data -> data.bytes(NFTA_DATA_VALUE, value)));
    }

    /** SET, SREG, FLAGS, DREG. A map's data takes the place of the key. */
    static Expression lookup(NftSet set) {
        return new Expression("lookup", CORE, out -> {
            out.string(1, set.name()).be32(2, register(0)).be32(5, 0);
            if (set.isMap()) {
                out.be32(3, register(0));
            }
        });
    }

    /** SET_NAME, OP, SREG_KEY, SREG_DATA, TIMEOUT. */
    static Expression update(NftSet map, int data, int seconds) {
        return new Expression(
                "dynset",
                CORE,
                out -> out.string(1, map.name())
                        .be32(3, NFT_DYNSET_OP_UPDATE)
                        .be32(4, register(0))
                        .be32(5, register(data))
                        .be64(6, 1000L * seconds));
    }

    /** SET_NAME, OP, SREG_KEY, SREG_DATA. */
    static Expression delete(NftSet map, int data) {
        return new Expression(
                "dynset",
                CORE,
                out -> out.string(1, map.name())
                        .be32(3, NFT_DYNSET_OP_DELETE)
                        .be32(4, register(0))
                        .be32(5, register(data)));
    }

    /** TYPE, FAMILY, REG_ADDR_MIN, REG_PROTO_MIN. */
    static Expression dnat(IpFamily family) {
        return new Expression(
                "nat",
                "nft_nat",
                out -> out.be32(1, NFT_NAT_DNAT)
                        .be32(2, family.number())
                        .be32(3, register(0))
                        .be32(5, register(family.bits() / 32)));
    }

    /** FLAGS. */
    static Expression masquerade() {
        return new Expression("masq", "nft_masq", out -> out.be32(1, NF_NAT_RANGE_PROTO_RANDOM_FULLY));
    }

    /** TYPE, ICMP_CODE. */
    static Expression reject(IpFamily family) {
        return new Expression(
                "reject",
                "nft_reject_" + suffix(family),
                out -> out.be32(1, NFT_REJECT_ICMP_UNREACH)
                        .u8(2, family == IpFamily.IPV4 ? ICMP_PORT_UNREACH : ICMPV6_PORT_UNREACH));
    }

    /** DREG, DATA; and within the verdict CODE, CHAIN. */
    static Expression verdict(int code, Optional<String> chain) {
        return new Expression(
                "immediate",
                CORE,
                out -> out.be32(1, NFT_REG_VERDICT)
                        .nested(
                                2,
                                data -> data.nested(NFTA_DATA_VERDICT, verdict -> {
                                    verdict.be32(1, code);
                                    chain.ifPresent(name -> verdict.string(2, name));
                                })));
    }

    /** Every fourth register has two numbers. This is the one that the kernel dumps, so that rules can be compared. */
    private static int register(int word) {
        return word % 4 == 0 ? NFT_REG_1 + word / 4 : NFT_REG32_00 + word;
    }

    private static String suffix(IpFamily family) {
        return family.toString().toLowerCase(Locale.ROOT);
    }
}
