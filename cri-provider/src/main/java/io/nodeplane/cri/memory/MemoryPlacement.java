package io.nodeplane.cri.memory;

import static java.util.Comparator.comparingInt;

import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.cri.allocation.TopologyHint;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Chooses NUMA nodes for a container's memory. It is a pure function.
 *
 * <p>The kernel takes a page from any of a container's nodes. So what is left on a node is known only if all its
 * containers have the very same nodes, and no choice may overlap another without equalling it.
 *
 * @param allocatable by NUMA node
 */
record MemoryPlacement(Map<Integer, ResourceList> allocatable, List<Block> taken) {
    /** What one container holds. */
    record Block(CpuSet nodes, ResourceList sizes) {}

    List<TopologyHint> hints(ResourceList wanted) {
        return TopologyHint.among(
                new CpuSet(List.copyOf(allocatable.keySet())),
                nodes -> covers(allocatableOn(nodes), wanted),
                nodes -> taken.stream()
                                .allMatch(block -> block.nodes().equals(nodes)
                                        || block.nodes().intersection(nodes).isEmpty())
                        && covers(freeOn(nodes), wanted));
    }

    /** The fewest nodes that include the given ones, if there are any, and have room. */
    CpuSet choose(ResourceList wanted, Optional<CpuSet> nodes) throws AdmissionFailure {
        return hints(wanted).stream()
                .map(TopologyHint::nodes)
                .filter(choice -> nodes.stream().allMatch(choice::containsAll))
                .min(comparingInt(CpuSet::size))
                .orElseThrow(() -> AdmissionFailure.ofAllocation(
                        "[memorymanager] no NUMA nodes have enough memory available for " + wanted.toQuantities()));
    }

    private ResourceList allocatableOn(CpuSet nodes) {
        return nodes.stream()
                .mapToObj(id -> allocatable.getOrDefault(id, ResourceList.NONE))
                .reduce(ResourceList.NONE, ResourceList::plus);
    }

    private ResourceList freeOn(CpuSet nodes) {
        return taken.stream()
                .filter(block -> block.nodes().equals(nodes))
                .map(Block::sizes)
                .reduce(allocatableOn(nodes), ResourceList::minus);
    }

    private static boolean covers(ResourceList room, ResourceList wanted) {
        return wanted.byResource().entrySet().stream().allMatch(need -> room.get(need.getKey()) >= need.getValue());
    }
}
