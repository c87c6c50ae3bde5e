package io.nodeplane.nftables.kernel;

import io.nodeplane.netlink.Request;
import io.nodeplane.nftables.rule.FieldType;
import io.nodeplane.nftables.rule.NftSet;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What nft stores with a {@code typeof} declaration. The kernel ignores it, but without it nft lists a map with an
 * integer in its key in a form that does not load again.
 *
 * <p>It is a run of entries, each a type byte, a length byte and a value. The numbers are those of nft 1.0.6, which
 * later versions read too. The reverse does not hold: nft 1.0.6 crashes on some of what they write.
 */
final class TypeofUserData {
    private static final int NFTNL_UDATA_SET_KEYBYTEORDER = 0;
    private static final int NFTNL_UDATA_SET_DATABYTEORDER = 1;
    private static final int NFTNL_UDATA_SET_KEY_TYPEOF = 3;
    private static final int NFTNL_UDATA_SET_DATA_TYPEOF = 4;
    private static final int BYTEORDER_INVALID = 0;
    private static final int BYTEORDER_BIG_ENDIAN = 2;

    private static final int EXPR_PAYLOAD = 7;
    private static final int EXPR_META = 9;
    private static final int EXPR_CONCAT = 13;
    private static final int EXPR_NUMGEN = 23;

    private static final int PROTO_DESC_TH = 11;
    private static final int PROTO_DESC_IP = 12;
    private static final int PROTO_DESC_IP6 = 13;
    private static final int THDR_DPORT = 2;
    private static final int IPHDR_DADDR = 12;
    private static final int IP6HDR_DADDR = 9;
    private static final int NFT_META_L4PROTO = 16;
    private static final int NFT_NG_RANDOM = 1;

    private TypeofUserData() {}

    static byte[] of(NftSet map) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        entry(out, NFTNL_UDATA_SET_KEYBYTEORDER, number(BYTEORDER_INVALID));
        entry(
                out,
                NFTNL_UDATA_SET_DATABYTEORDER,
                number(map.data().size() == 1 ? BYTEORDER_BIG_ENDIAN : BYTEORDER_INVALID));
        entry(out, NFTNL_UDATA_SET_KEY_TYPEOF, expression(map.key()));
        entry(out, NFTNL_UDATA_SET_DATA_TYPEOF, expression(map.data()));
        return out.toByteArray();
    }

    private static byte[] expression(List<FieldType> types) {
        return types.size() == 1
                ? expression(types.getFirst())
                : expression(EXPR_CONCAT, types.stream().map(TypeofUserData::expression));
    }

    private static byte[] expression(FieldType type) {
        return switch (type) {
            case IPV4_ADDR -> expression(EXPR_PAYLOAD, numbers(PROTO_DESC_IP, IPHDR_DADDR));
            case IPV6_ADDR -> expression(EXPR_PAYLOAD, numbers(PROTO_DESC_IP6, IP6HDR_DADDR));
            case INET_PROTO -> expression(EXPR_META, numbers(NFT_META_L4PROTO));
            case INET_SERVICE -> expression(EXPR_PAYLOAD, numbers(PROTO_DESC_TH, THDR_DPORT));
            case INTEGER -> expression(EXPR_NUMGEN, numbers(NFT_NG_RANDOM, /* modulus */ 1, /* offset */ 0));
        };
    }

    private static byte[] expression(int kind, Stream<byte[]> details) {
        return numbered(List.of(number(kind), numbered(details.toList())));
    }

    /** Entries whose types count up from 0. */
    private static byte[] numbered(List<byte[]> values) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (int type = 0; type < values.size(); type++) {
            entry(out, type, values.get(type));
        }
        return out.toByteArray();
    }

    private static void entry(ByteArrayOutputStream out, int type, byte[] value) {
        out.write(type);
        out.write(value.length);
        out.writeBytes(value);
    }

    private static Stream<byte[]> numbers(int... values) {
        return IntStream.of(values).mapToObj(TypeofUserData::number);
    }

    private static byte[] number(int value) {
        return Request.hostOrder(4).putInt(value).array();
    }
}
