package io.nodeplane.nftables.mode;

import io.nodeplane.nftables.rule.Element;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;

/**
 * Elements, held in rows. All of a row start alike, for example with a frontend, and each has an end of its own, such as
 * a slot and its endpoint.
 *
 * <p>A large Service has tens of thousands, of which a change touches few. So frontends share their rows' ends, and two
 * versions of a row are compared in one pass, without making an object for each element.
 */
final class Rows {
    /** The ends of a row's elements, one after the other, each of {@code width} words. */
    static final class Ends {
        private static final Ends NONE = new Ends(0, 0);
        private static final Ends ONE_EMPTY = new Ends(1, 0);

        final int[] words;
        final int count;
        private final int width;

        Ends(int count, int width) {
            this.words = new int[count * width];
            this.count = count;
            this.width = width;
        }

        private Element behind(Element start, int index) {
            int[] whole = Arrays.copyOf(start.words(), start.words().length + width);
            System.arraycopy(words, index * width, whole, start.words().length, width);
            return new Element(start.set(), whole);
        }

        private int compare(int index, Ends other, int otherIndex) {
            for (int word = 0; word < width; word++) {
                int own = words[index * width + word];
                int others = other.words[otherIndex * width + word];
                if (own != others) {
                    return Integer.compareUnsigned(own, others);
                }
            }
            return 0;
        }
    }

    private final Map<Element, Ends> rows = new LinkedHashMap<>();

    void add(Element element) {
        add(element, Ends.ONE_EMPTY);
    }

    void add(Element start, Ends ends) {
        rows.put(start, ends);
    }

    int lengthOf(Element start) {
        return rows.getOrDefault(start, Ends.NONE).count;
    }

    void forEach(Consumer<Element> each) {
        new Rows().forEachDifference(this, (element, _) -> each.accept(element));
    }

    /**
     * Hands over each element that only these rows have with -1, and each that only the others have with 1. Where ends are
     * not in ascending order, one that both have may be handed over with both signs.
     */
    void forEachDifference(Rows after, ObjIntConsumer<Element> each) {
        rows.forEach((start, ends) -> compare(start, ends, after.rows.getOrDefault(start, Ends.NONE), each));
        after.rows.forEach((start, ends) -> {
            if (!rows.containsKey(start)) {
                compare(start, Ends.NONE, ends, each);
            }
        });
    }

    private static void compare(Element start, Ends before, Ends after, ObjIntConsumer<Element> each) {
        int old = 0;
        int now = 0;
        while (old < before.count || now < after.count) {
            int order = old == before.count ? 1 : now == after.count ? -1 : before.compare(old, after, now);
            if (order < 0) {
                each.accept(before.behind(start, old++), -1);
            } else if (order > 0) {
                each.accept(after.behind(start, now++), 1);
            } else {
                old++;
                now++;
            }
        }
    }
}
