package io.nodeplane.netlink;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Attributes that hold only 32-bit words. Many of them are written far sooner here than into a {@link Request}. */
public final class WordAttributes {
    private static final boolean LITTLE_ENDIAN = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN;
    // A header is two 16-bit numbers in the host's order: the length, and then the type.
    private static final int LENGTH_SHIFT = LITTLE_ENDIAN ? 0 : Short.SIZE;
    private static final int TYPE_SHIFT = Short.SIZE - LENGTH_SHIFT;

    private final int[] words;
    private int count;

    /** Each header counts as one word. */
    public WordAttributes(int mostWords) {
        words = new int[mostWords];
    }

    /** Returns what {@link #end} takes, once the value has been added. */
    public int start(int attribute) {
        words[count] = attribute << TYPE_SHIFT;
        return count++;
    }

    public int startNested(int attribute) {
        return start(attribute | Attributes.NLA_F_NESTED);
    }

    public void be32(int value) {
        words[count++] = LITTLE_ENDIAN ? Integer.reverseBytes(value) : value;
    }

    public void end(int start) {
        words[start] |= ((count - start) * Integer.BYTES) << LENGTH_SHIFT;
    }

    int size() {
        return count * Integer.BYTES;
    }

    /** The buffer must be in the host's order. */
    void writeTo(ByteBuffer out) {
        out.asIntBuffer().put(words, 0, count);
        out.position(out.position() + size());
    }
}
