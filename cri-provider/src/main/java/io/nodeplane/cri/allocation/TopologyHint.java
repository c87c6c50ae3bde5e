package io.nodeplane.cri.allocation;

import io.nodeplane.agent.resource.CpuSet;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** NUMA nodes that could supply a request. They are preferred if no fewer could, even on an empty machine. */
public record TopologyHint(CpuSet nodes, boolean preferred) {
    /** One hint for each combination of nodes that {@code holdsNow}. */
    public static List<TopologyHint> among(CpuSet all, Predicate<CpuSet> couldHold, Predicate<CpuSet> holdsNow) {
        List<CpuSet> combinations = IntStream.range(1, 1 << all.size())
                .mapToObj(bits -> CpuSet.of(IntStream.range(0, all.size())
                        .filter(i -> (bits >> i & 1) == 1)
                        .map(all.ids()::get)))
                .toList();
        int fewest = combinations.stream()
                .filter(couldHold)
                .mapToInt(CpuSet::size)
                .min()
                .orElse(all.size());
        return combinations.stream()
                .filter(holdsNow)
                .map(nodes -> new TopologyHint(nodes, nodes.size() == fewest))
                .toList();
    }
}
