package io.nodeplane.nftables.rule;

import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** An element of a set: the words of its key, and then those of its data. Without the latter it names a key. */
public final class Element {
    private final NftSet set;
    private final int[] words;

    /** Takes the array over. */
    public Element(NftSet set, int... words) {
        this.set = set;
        this.words = words;
    }

    public NftSet set() {
        return set;
    }

    /** Not to be changed. */
    public int[] words() {
        return words;
    }

    /** The element {@code *}, which has no key. We never write one. */
    public boolean isCatchAll() {
        return words.length == 0;
    }

    public Element key() {
        return set.isMap() && !isCatchAll()
                ? new Element(set, Arrays.copyOf(words, FieldType.wordsOf(set.key())))
                : this;
    }

    public int[] data() {
        return Arrays.copyOfRange(words, FieldType.wordsOf(set.key()), words.length);
    }

    public Element followedBy(int... more) {
        return new Element(set, Words.join(words, more));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Element that
                && Arrays.equals(words, that.words)
                && set.name().equals(that.set.name());
    }

    /** Addresses and slots both count upwards, which makes {@link Arrays#hashCode} collide all the time. */
    @Override
    public int hashCode() {
        int hash = set.name().hashCode();
        for (int word : words) {
            hash = Integer.rotateLeft((hash ^ word) * 0x9e3779b1, 13);
        }
        return hash;
    }

    /** As {@code nft} writes it. */
    @Override
    public String toString() {
        if (isCatchAll()) {
            return "*";
        }
        int keyWords = FieldType.wordsOf(set.key());
        return print(set.key(), 0) + (words.length > keyWords ? " : " + print(set.data(), keyWords) : "");
    }

    private String print(List<FieldType> types, int from) {
        StringJoiner text = new StringJoiner(" . ");
        int at = from;
        for (FieldType type : types) {
            text.add(type.print(words, at));
            at += type.words();
        }
        return text.toString();
    }
}
