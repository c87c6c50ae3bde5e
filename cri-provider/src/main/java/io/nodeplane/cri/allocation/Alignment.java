package io.nodeplane.cri.allocation;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.config.Placement;
import io.nodeplane.agent.resource.CpuSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Chooses the NUMA nodes of a container or a pod from the allocators' hints. It is a pure function. */
record Alignment(Placement.TopologyPolicy policy, boolean closestNodes, MachineTopology machine) {
    /** Takes one list for each resource. Empty if any nodes will do. */
    Optional<CpuSet> choose(List<List<TopologyHint>> hints) throws AdmissionFailure {
        if (hints.isEmpty()) {
            return Optional.empty();
        }
        // Where nothing is preferred, the least bad choice is just wide enough for the resource that needs most nodes.
        int needed = hints.stream()
                .mapToInt(list -> list.stream()
                        .mapToInt(hint -> hint.nodes().size())
                        .min()
                        .orElse(0))
                .max()
                .orElseThrow();
        TopologyHint best = hints.stream().map(this::permitted).reduce(Alignment::combine).orElseThrow().stream()
                .min(comparing((TopologyHint hint) -> !hint.preferred())
                        .thenComparing(hint -> !hint.preferred() && hint.nodes().size() > needed)
                        .thenComparingInt(hint -> hint.preferred()
                                ? hint.nodes().size()
                                : Math.abs(needed - hint.nodes().size()))
                        .thenComparingLong(hint -> closestNodes ? machine.distanceWithin(hint.nodes()) : 0)
                        .thenComparingLong(hint ->
                                hint.nodes().stream().mapToLong(id -> 1L << id).sum()))
                .orElseGet(this::anywhere);
        if (!best.preferred() && policy != Placement.TopologyPolicy.BEST_EFFORT) {
            throw new AdmissionFailure("TopologyAffinityError", "Resources cannot be allocated with Topology locality");
        }
        return Optional.of(best.nodes());
    }

    private Set<TopologyHint> permitted(List<TopologyHint> hints) {
        Set<TopologyHint> kept = hints.stream()
                .filter(hint -> policy != Placement.TopologyPolicy.SINGLE_NUMA_NODE
                        || hint.nodes().size() == 1)
                .collect(toSet());
        return kept.isEmpty() ? Set.of(anywhere()) : kept;
    }

    private TopologyHint anywhere() {
        return new TopologyHint(machine.nodeIds(), false);
    }

    private static Set<TopologyHint> combine(Set<TopologyHint> first, Set<TopologyHint> second) {
        return first.stream()
                .flatMap(one -> second.stream()
                        .map(other -> new TopologyHint(
                                one.nodes().intersection(other.nodes()), one.preferred() && other.equals(one))))
                .filter(hint -> !hint.nodes().isEmpty())
                .collect(toSet());
    }
}
