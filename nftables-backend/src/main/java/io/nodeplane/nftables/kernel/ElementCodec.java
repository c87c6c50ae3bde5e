package io.nodeplane.nftables.kernel;

import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.FieldType;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Words;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/** Elements as netlink attributes. */
final class ElementCodec {
    private static final int NFTA_SET_ELEM_KEY = 1;
    private static final int NFTA_SET_ELEM_DATA = 2;
    private static final int NFTA_SET_ELEM_FLAGS = 3;
    private static final int NFTA_SET_ELEM_EXPR = 7;
    private static final int NFT_SET_ELEM_CATCHALL = 2;
    private static final int NFTA_DATA_VALUE = 1;
    private static final int NFTA_COUNTER_PACKETS = 2;

    private ElementCodec() {}

    static void write(Element element, Request out) {
        if (element.isCatchAll()) {
            out.be32(NFTA_SET_ELEM_FLAGS, NFT_SET_ELEM_CATCHALL);
            return;
        }
        byte[] key = bytes(element.set().key(), element.words(), 0);
        out.nested(NFTA_SET_ELEM_KEY, value -> value.bytes(NFTA_DATA_VALUE, key));
        if (4 * element.words().length > key.length) {
            byte[] data = bytes(element.set().data(), element.words(), key.length / 4);
            out.nested(NFTA_SET_ELEM_DATA, value -> value.bytes(NFTA_DATA_VALUE, data));
        }
    }

    /** The elements that one message lists. */
    static List<Attributes> listedIn(Attributes message) throws NetlinkException {
        return message.has(Messages.NFTA_SET_ELEM_LIST_ELEMENTS)
                ? message.nested(Messages.NFTA_SET_ELEM_LIST_ELEMENTS).allNested(Messages.NFTA_LIST_ELEM)
                : List.of();
    }

    /** Empty for the catch-all element. */
    static Optional<ByteBuffer> rawKey(Attributes element) throws NetlinkException {
        return element.has(NFTA_SET_ELEM_KEY) ? Optional.of(value(element, NFTA_SET_ELEM_KEY)) : Optional.empty();
    }

    /** Empty if the element does not have the set's sizes. */
    static Optional<Element> read(NftSet set, Attributes element) throws NetlinkException {
        Optional<ByteBuffer> key = rawKey(element);
        if (key.isEmpty()) {
            return Optional.of(new Element(set));
        }
        ByteBuffer data = set.isMap() ? value(element, NFTA_SET_ELEM_DATA) : ByteBuffer.allocate(0);
        return key.get().limit() == 4 * FieldType.wordsOf(set.key())
                        && data.limit() == 4 * FieldType.wordsOf(set.data())
                ? Optional.of(new Element(set, Words.join(words(set.key(), key.get()), words(set.data(), data))))
                : Optional.empty();
    }

    static long packets(NftSet set, Attributes element) throws NetlinkException {
        return set.kind() == NftSet.Kind.COUNTED && element.has(NFTA_SET_ELEM_EXPR)
                ? element.nested(NFTA_SET_ELEM_EXPR)
                        .nested(Messages.NFTA_EXPR_DATA)
                        .be64(NFTA_COUNTER_PACKETS)
                : 0;
    }

    static int[] words(List<FieldType> types, ByteBuffer bytes) {
        int[] words = new int[bytes.limit() / 4];
        int at = 0;
        for (FieldType type : types) {
            for (int end = at + type.words(); at < end; at++) {
                words[at] = type.decode(bytes.getInt(4 * at));
            }
        }
        return words;
    }

    private static byte[] bytes(List<FieldType> types, int[] words, int from) {
        ByteBuffer out = ByteBuffer.allocate(4 * FieldType.wordsOf(types));
        int at = from;
        for (FieldType type : types) {
            for (int end = at + type.words(); at < end; at++) {
                out.putInt(type.encode(words[at]));
            }
        }
        return out.array();
    }

    private static ByteBuffer value(Attributes element, int attribute) throws NetlinkException {
        return ByteBuffer.wrap(element.nested(attribute).bytes(NFTA_DATA_VALUE));
    }
}
