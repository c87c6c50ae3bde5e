package io.nodeplane.nftables.kernel;

import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.WordAttributes;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.FieldType;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Words;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Elements as netlink attributes. */
final class ElementCodec {
    private static final int NFTA_SET_ELEM_KEY = 1;
    private static final int NFTA_SET_ELEM_DATA = 2;
    private static final int NFTA_SET_ELEM_FLAGS = 3;
    private static final int NFTA_SET_ELEM_EXPR = 7;
    private static final int NFT_SET_ELEM_CATCHALL = 2;
    private static final int NFTA_DATA_VALUE = 1;
    private static final int NFTA_COUNTER_PACKETS = 2;
    private static final int HEADERS_OF_AN_ELEMENT = 5;

    private ElementCodec() {}

    /** The items of a list of elements. A start writes hundreds of thousands, so this makes no object for any. */
    static WordAttributes write(NftSet set, List<Element> elements) {
        FieldType[] types = Stream.concat(set.key().stream(), set.data().stream())
                .flatMap(type -> Collections.nCopies(type.words(), type).stream())
                .toArray(FieldType[]::new);
        int keyWords = FieldType.wordsOf(set.key());
        WordAttributes out = new WordAttributes(elements.size() * (types.length + HEADERS_OF_AN_ELEMENT));
        for (Element element : elements) {
            int[] words = element.words();
            int item = out.startNested(Messages.NFTA_LIST_ELEM);
            if (element.isCatchAll()) {
                int flags = out.start(NFTA_SET_ELEM_FLAGS);
                out.be32(NFT_SET_ELEM_CATCHALL);
                out.end(flags);
            }
            write(NFTA_SET_ELEM_KEY, types, words, 0, Math.min(keyWords, words.length), out);
            write(NFTA_SET_ELEM_DATA, types, words, keyWords, words.length, out);
            out.end(item);
        }
        return out;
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

    private static void write(int attribute, FieldType[] types, int[] words, int from, int to, WordAttributes out) {
        if (from < to) {
            int nest = out.startNested(attribute);
            int value = out.start(NFTA_DATA_VALUE);
            for (int at = from; at < to; at++) {
                out.be32(types[at].encode(words[at]));
            }
            out.end(value);
            out.end(nest);
        }
    }

    private static ByteBuffer value(Attributes element, int attribute) throws NetlinkException {
        return ByteBuffer.wrap(element.nested(attribute).bytes(NFTA_DATA_VALUE));
    }
}
