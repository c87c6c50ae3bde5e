package io.nodeplane.nftables.mode;

import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;

/**
 * Elements, held in rows. All of a row start alike, for example with a frontend, and each has an end of its own, such as a slot and its endpoint.
 *
 * <p>A large Service has tens of thousands, of which a change touches few. So frontends share their rows' ends, and two
 * versions of a row are compared in one pass, without making an object for each element.
 */
final class Rows {
    private static final List<int[]> NOTHING_MORE = List.of(Words.NONE);

    private final Map<Element, List<int[]>> rows = new LinkedHashMap<>();

    void add(Element element) {
        add(element, NOTHING_MORE);
    }

    /** Adds an element for each of the ends, which must be distinct and in the order of {@link Arrays#compareUnsigned}. */
    void add(Element start, List<int[]> ends) {
        rows.put(start, ends);
    }

    /** Sorts the ends for {@link #add}, and drops those that repeat. */
    static List<int[]> inOrder(List<int[]> ends) {
        ends.sort(Arrays::compareUnsigned);
        List<int[]> distinct = new ArrayList<>(ends.size());
        for (int[] end : ends) {
            if (distinct.isEmpty() || !Arrays.equals(distinct.getLast(), end)) {
                distinct.add(end);
            }
        }
        return distinct;
    }

    int lengthOf(Element start) {
        return rows.getOrDefault(start, List.of()).size();
    }

    void forEach(Consumer<Element> each) {
        rows.forEach((start, ends) -> ends.forEach(end -> each.accept(start.followedBy(end))));
    }

    /** Hands over each element that only these rows have with -1, and each that only the others have with 1. */
    void forEachDifference(Rows after, ObjIntConsumer<Element> each) {
        rows.forEach((start, ends) -> compare(start, ends, after.rows.getOrDefault(start, List.of()), each));
        after.rows.forEach((start, ends) -> {
            if (!rows.containsKey(start)) {
                compare(start, List.of(), ends, each);
            }
        });
    }

    private static void compare(Element start, List<int[]> before, List<int[]> after, ObjIntConsumer<Element> each) {
        int old = 0;
        int now = 0;
        while (old < before.size() || now < after.size()) {
            int order = old == before.size()
                    ? 1
                    : now == after.size() ? -1 : Arrays.compareUnsigned(before.get(old), after.get(now));
            if (order < 0) {
                each.accept(start.followedBy(before.get(old++)), -1);
            } else if (order > 0) {
                each.accept(start.followedBy(after.get(now++)), 1);
            } else {
                old++;
                now++;
            }
        }
    }
}
