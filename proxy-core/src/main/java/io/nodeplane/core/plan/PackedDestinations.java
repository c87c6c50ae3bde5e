package io.nodeplane.core.plan;

import io.nodeplane.core.net.AddressRows;
import io.nodeplane.core.net.IpPort;
import java.util.AbstractList;
import java.util.List;
import java.util.RandomAccess;
import org.jspecify.annotations.Nullable;

/** A route's destinations, kept as numbers. Each is made anew when it is asked for. */
final class PackedDestinations extends AbstractList<Destination> implements RandomAccess {
    private static final List<Destination.Hairpin> HAIRPINS = List.of(Destination.Hairpin.values());

    // The columns.
    private static final int PORT_AND_HAIRPIN = 0;
    private static final int WEIGHT = 1;

    private final AddressRows rows;

    /** There must be at least one, and all of one family. */
    PackedDestinations(List<Destination> destinations) {
        rows = new AddressRows(destinations.getFirst().at().address().family(), destinations.size(), 2);
        for (int row = 0; row < destinations.size(); row++) {
            Destination destination = destinations.get(row);
            rows.setAddress(row, destination.at().address());
            rows.setValue(
                    row,
                    PORT_AND_HAIRPIN,
                    (HAIRPINS.indexOf(destination.hairpin()) << Short.SIZE)
                            | destination.at().port());
            rows.setValue(row, WEIGHT, destination.weight());
        }
    }

    @Override
    public Destination get(int row) {
        int both = rows.value(row, PORT_AND_HAIRPIN);
        return new Destination(
                new IpPort(rows.address(row), both & 0xffff),
                HAIRPINS.get(both >>> Short.SIZE),
                rows.value(row, WEIGHT));
    }

    @Override
    public int size() {
        return rows.size();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof PackedDestinations that ? rows.equals(that.rows) : super.equals(other);
    }

    @Override
    public int hashCode() {
        return super.hashCode();
    }
}
