package io.nodeplane.core.cluster;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Two versions of a Service's slices, cut down to the addresses that the changed slices list. An unchanged slice keeps its
 * own copies of those addresses, as one of them may be the copy that counts.
 */
public record SliceChange(List<Slice> before, List<Slice> after) {
    private static final int SIEVE_MASK = 0xffff;

    /** Empty if most slices have changed. One counts as unchanged if both lists hold the same instance. */
    public static Optional<SliceChange> between(List<Slice> before, List<Slice> after, IpFamily family) {
        Set<Slice> unchanged = identitySetOf(before);
        unchanged.retainAll(identitySetOf(after));
        if (2 * unchanged.size() < Math.max(before.size(), after.size())) {
            return Optional.empty();
        }
        Set<IpAddress> touched = new HashSet<>();
        Stream.concat(before.stream(), after.stream())
                .filter(slice -> slice.family() == family && !unchanged.contains(slice))
                .forEach(slice -> slice.endpoints().forEach(endpoint -> touched.add(endpoint.address())));

        // Nearly every endpoint is ruled out by a few bits of its address, without being unpacked.
        BitSet sieve = new BitSet(SIEVE_MASK + 1);
        touched.forEach(address -> sieve.set((int) address.low() & SIEVE_MASK));
        IdentityHashMap<Slice, Optional<Slice>> cut = new IdentityHashMap<>();
        Function<Slice, Stream<Slice>> cutDown = slice ->
                cut.computeIfAbsent(slice, _ -> slice.only(bits -> sieve.get(bits & SIEVE_MASK), touched)).stream();
        return Optional.of(new SliceChange(
                before.stream().flatMap(cutDown).toList(),
                after.stream().flatMap(cutDown).toList()));
    }

    private static Set<Slice> identitySetOf(List<Slice> slices) {
        Set<Slice> set = Collections.newSetFromMap(new IdentityHashMap<>(slices.size()));
        set.addAll(slices);
        return set;
    }
}
