package io.nodeplane.nftables.kernel;

import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import io.nodeplane.nftables.rule.FieldType;
import io.nodeplane.nftables.rule.NftSet;
import java.util.List;

/** Sets' declarations as netlink attributes. */
final class SetCodec {
    private static final int NFTA_SET_FLAGS = 3;
    private static final int NFTA_SET_KEY_TYPE = 4;
    private static final int NFTA_SET_KEY_LEN = 5;
    private static final int NFTA_SET_DATA_TYPE = 6;
    private static final int NFTA_SET_DATA_LEN = 7;
    private static final int NFTA_SET_DESC = 9;
    private static final int NFTA_SET_ID = 10;
    private static final int NFTA_SET_TIMEOUT = 11;
    private static final int NFTA_SET_USERDATA = 13;
    private static final int NFTA_SET_EXPR = 17;
    private static final int NFTA_SET_DESC_SIZE = 1;

    private static final int NFT_SET_ANONYMOUS = 0x1;
    private static final int NFT_SET_MAP = 0x8;
    private static final int NFT_SET_TIMEOUT = 0x10;
    private static final int NFT_SET_EVAL = 0x20;

    /** nft shifts a concatenation's type left by this for each further field. */
    private static final int TYPE_BITS = 6;

    private SetCodec() {}

    /** The ID must be unique in its transaction. */
    static Request declare(NftSet set, int id, Request out) {
        out.string(Messages.NFTA_SET_NAME, set.name())
                .be32(NFTA_SET_ID, id)
                .be32(NFTA_SET_FLAGS, flagsOf(set))
                .be32(NFTA_SET_KEY_TYPE, typeOf(set.key()))
                .be32(NFTA_SET_KEY_LEN, sizeOf(set.key()));
        if (set.isMap()) {
            out.be32(NFTA_SET_DATA_TYPE, typeOf(set.data())).be32(NFTA_SET_DATA_LEN, sizeOf(set.data()));
        }
        if (set.needsTypeof()) {
            out.bytes(NFTA_SET_USERDATA, TypeofUserData.of(set));
        }
        return switch (set.kind()) {
            case PLAIN -> out;
            case COUNTED -> out.nested(NFTA_SET_EXPR, counter -> counter.string(Messages.NFTA_EXPR_NAME, "counter"));
            case EXPIRING -> out.be64(NFTA_SET_TIMEOUT, NftSet.LIFETIME.toMillis());
            case DYNAMIC -> out.nested(NFTA_SET_DESC, size -> size.be32(NFTA_SET_DESC_SIZE, NftSet.DYNAMIC_SIZE));
        };
    }

    static boolean isAsDeclared(NftSet set, Attributes dumped) throws NetlinkException {
        return orZero(dumped, NFTA_SET_FLAGS) == flagsOf(set)
                && dumped.be32(NFTA_SET_KEY_TYPE) == typeOf(set.key())
                && dumped.be32(NFTA_SET_KEY_LEN) == sizeOf(set.key())
                && orZero(dumped, NFTA_SET_DATA_TYPE) == typeOf(set.data())
                && orZero(dumped, NFTA_SET_DATA_LEN) == sizeOf(set.data())
                && dumped.has(NFTA_SET_EXPR) == (set.kind() == NftSet.Kind.COUNTED)
                && (dumped.has(NFTA_SET_DESC) ? orZero(dumped.nested(NFTA_SET_DESC), NFTA_SET_DESC_SIZE) : 0)
                        == (set.kind() == NftSet.Kind.DYNAMIC ? NftSet.DYNAMIC_SIZE : 0);
    }

    /** Such a set is part of a rule, and goes with it. */
    static boolean isAnonymous(Attributes dumped) throws NetlinkException {
        return (orZero(dumped, NFTA_SET_FLAGS) & NFT_SET_ANONYMOUS) != 0;
    }

    private static int flagsOf(NftSet set) {
        return (set.isMap() ? NFT_SET_MAP : 0)
                | switch (set.kind()) {
                    case PLAIN, COUNTED -> 0;
                    case DYNAMIC -> NFT_SET_TIMEOUT | NFT_SET_EVAL;
                    case EXPIRING -> NFT_SET_TIMEOUT;
                };
    }

    private static int typeOf(List<FieldType> types) {
        return types.stream().mapToInt(FieldType::number).reduce(0, (type, next) -> (type << TYPE_BITS) | next);
    }

    private static int sizeOf(List<FieldType> types) {
        return 4 * FieldType.wordsOf(types);
    }

    private static int orZero(Attributes attributes, int type) throws NetlinkException {
        return attributes.has(type) ? attributes.be32(type) : 0;
    }
}
