package io.nodeplane.core.cluster;

import io.nodeplane.core.net.AddressRows;
import io.nodeplane.core.net.IpFamily;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.RandomAccess;
import java.util.function.IntPredicate;

/** A slice's endpoints, kept as numbers. Each is made anew when it is asked for. */
final class PackedEndpoints extends AbstractList<Endpoint> implements RandomAccess {
    private static final List<Endpoint.Condition> CONDITIONS = List.of(Endpoint.Condition.values());

    private record Hints(List<String> forZones, List<String> forNodes) {
        static final Hints NONE = new Hints(List.of(), List.of());
    }

    private final AddressRows rows;
    private final String[] nodeNames;
    /** Empty if no endpoint has any, as in most slices. */
    private final List<Hints> hints;

    PackedEndpoints(IpFamily family, List<Endpoint> endpoints) {
        rows = new AddressRows(family, endpoints.size(), 1);
        nodeNames = new String[endpoints.size()];
        boolean hinted = false;
        for (int row = 0; row < nodeNames.length; row++) {
            Endpoint endpoint = endpoints.get(row);
            rows.setAddress(row, endpoint.address());
            rows.setValue(row, 0, CONDITIONS.indexOf(endpoint.condition()));
            nodeNames[row] = endpoint.nodeName().intern();
            hinted |= !endpoint.forZones().isEmpty() || !endpoint.forNodes().isEmpty();
        }
        hints = hinted ? hintsOf(endpoints) : List.of();
    }

    @Override
    public Endpoint get(int row) {
        Hints its = hints.isEmpty() ? Hints.NONE : hints.get(row);
        return new Endpoint(
                rows.address(row), CONDITIONS.get(rows.value(row, 0)), nodeNames[row], its.forZones(), its.forNodes());
    }

    @Override
    public int size() {
        return nodeNames.length;
    }

    /** Those for which the last 32 bits of the address pass. */
    List<Endpoint> sifted(IntPredicate sieve) {
        List<Endpoint> passed = new ArrayList<>();
        for (int row = 0; row < nodeNames.length; row++) {
            if (sieve.test(rows.lowBits(row))) {
                passed.add(get(row));
            }
        }
        return passed;
    }

    /** The endpoints of one zone share their hints. */
    private static List<Hints> hintsOf(List<Endpoint> endpoints) {
        Map<Hints, Hints> distinct = new HashMap<>();
        return endpoints.stream()
                .map(endpoint ->
                        distinct.computeIfAbsent(new Hints(endpoint.forZones(), endpoint.forNodes()), first -> first))
                .toList();
    }
}
