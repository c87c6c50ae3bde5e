package io.nodeplane.core.plan;

import io.nodeplane.core.net.AddressRows;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.RandomAccess;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * A route's destinations in the order of their addresses, kept as numbers. Each is made anew when it is asked for, so the
 * methods here answer the common questions about a long list without making any.
 */
public final class Destinations extends AbstractList<Destination> implements RandomAccess {
    /** A destination that has only changed is in both lists. */
    public record Difference(List<Destination> gone, List<Destination> come) {}

    private static final List<Destination.Hairpin> HAIRPINS = List.of(Destination.Hairpin.values());
    private static final Comparator<Destination> BY_ADDRESS =
            (first, second) -> first.at().compareTo(second.at());

    // The columns.
    private static final int PORT_AND_HAIRPIN = 0;
    private static final int WEIGHT = 1;

    public static final Destinations NONE = new Destinations(new AddressRows(IpFamily.IPV4, 0, 2));

    private final AddressRows rows;

    private Destinations(AddressRows rows) {
        this.rows = rows;
    }

    /** All must be of one family. */
    public static Destinations of(List<Destination> destinations) {
        if (destinations.isEmpty()) {
            return NONE;
        }
        List<Destination> sorted = new ArrayList<>(destinations);
        sorted.sort(BY_ADDRESS);
        AddressRows rows = new AddressRows(sorted.getFirst().at().address().family(), sorted.size(), 2);
        for (int row = 0; row < sorted.size(); row++) {
            Destination destination = sorted.get(row);
            rows.setAddress(row, destination.at().address());
            rows.setValue(
                    row,
                    PORT_AND_HAIRPIN,
                    (HAIRPINS.indexOf(destination.hairpin()) << Short.SIZE)
                            | destination.at().port());
            rows.setValue(row, WEIGHT, destination.weight());
        }
        return new Destinations(rows);
    }

    @Override
    public Destination get(int row) {
        return new Destination(at(row), hairpin(row), weight(row));
    }

    @Override
    public int size() {
        return rows.size();
    }

    public IpPort at(int row) {
        return new IpPort(rows.address(row), rows.value(row, PORT_AND_HAIRPIN) & 0xffff);
    }

    public int weight(int row) {
        return rows.value(row, WEIGHT);
    }

    public List<Destination> thatMayHairpin() {
        List<Destination> found = new ArrayList<>();
        for (int row = 0, size = size(); row < size; row++) {
            if (hairpin(row) != Destination.Hairpin.NEVER) {
                found.add(get(row));
            }
        }
        return found;
    }

    public List<Destination> within(Cidr range) {
        int from = firstNotBefore(new IpPort(range.base(), 0));
        int to = from;
        while (to < size() && range.contains(rows.address(to))) {
            to++;
        }
        return subList(from, to);
    }

    /** Deals them out to so many lists, some of which may stay empty. */
    public List<Destinations> split(int parts, ToIntFunction<IpPort> partOf) {
        int[] part = new int[size()];
        int[] sizes = new int[parts];
        for (int row = 0; row < part.length; row++) {
            part[row] = partOf.applyAsInt(at(row));
            sizes[part[row]]++;
        }
        AddressRows[] lists = Arrays.stream(sizes).mapToObj(rows::blank).toArray(AddressRows[]::new);
        for (int row = part.length - 1; row >= 0; row--) {
            rows.copyTo(lists[part[row]], row, --sizes[part[row]], 1);
        }
        return Arrays.stream(lists).map(Destinations::new).toList();
    }

    /** What leads from these to the others. */
    public Difference differenceTo(Destinations after) {
        Difference difference = new Difference(new ArrayList<>(), new ArrayList<>());
        int old = 0;
        int now = 0;
        while (old < size() && now < after.size()) {
            int equal = rows.equalRows(old, after.rows, now);
            old += equal;
            now += equal;
            if (equal == 0) {
                int order = at(old).compareTo(after.at(now));
                if (order <= 0) {
                    difference.gone().add(get(old++));
                }
                if (order >= 0) {
                    difference.come().add(after.get(now++));
                }
            }
        }
        difference.gone().addAll(subList(old, size()));
        difference.come().addAll(after.subList(now, after.size()));
        return difference;
    }

    /** Puts the others in the place of whatever these have at their addresses, or at those that are {@code gone}. */
    Destinations replacing(Collection<IpPort> gone, Destinations others) {
        if (isEmpty()) {
            return others;
        }
        SortedSet<IpPort> places = new TreeSet<>(gone);
        others.forEach(other -> places.add(other.at()));
        AddressRows merged = rows.blank(size() + others.size());
        int old = 0;
        int taken = 0;
        int length = 0;
        for (IpPort place : places) {
            int kept = firstNotBefore(place) - old;
            rows.copyTo(merged, old, length, kept);
            old += kept;
            length += kept;
            if (old < size() && at(old).equals(place)) {
                old++;
            }
            if (taken < others.size() && others.at(taken).equals(place)) {
                others.rows.copyTo(merged, taken++, length++, 1);
            }
        }
        rows.copyTo(merged, old, length, size() - old);
        length += size() - old;
        AddressRows exact = rows.blank(length);
        merged.copyTo(exact, 0, 0, length);
        return new Destinations(exact);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return (other instanceof Destinations that && !isEmpty()) ? rows.equals(that.rows) : super.equals(other);
    }

    @Override
    public int hashCode() {
        return super.hashCode();
    }

    private Destination.Hairpin hairpin(int row) {
        return HAIRPINS.get(rows.value(row, PORT_AND_HAIRPIN) >>> Short.SIZE);
    }

    private int firstNotBefore(IpPort place) {
        int found = Collections.binarySearch(this, new Destination(place, Destination.Hairpin.NEVER, 0), BY_ADDRESS);
        return found >= 0 ? found : -found - 1;
    }
}
