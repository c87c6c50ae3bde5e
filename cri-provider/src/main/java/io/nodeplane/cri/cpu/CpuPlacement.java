package io.nodeplane.cri.cpu;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.config.Placement.CpuOption;
import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.cri.allocation.MachineTopology;
import io.nodeplane.cri.allocation.MachineTopology.Cpu;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;

/** Chooses CPUs for a container, so that they share as much as they can and leave the largest gaps. It is a pure function. */
record CpuPlacement(MachineTopology machine, Set<CpuOption> options) {
    /** Takes from the NUMA nodes first, if there are any, and the rest from anywhere. */
    CpuSet choose(CpuSet free, int count, Optional<CpuSet> nodes) throws AdmissionFailure {
        CpuSet usable = usable(free);
        if (options.contains(CpuOption.FULL_PCPUS_ONLY) && count % machine.threadsPerCore() != 0) {
            throw new AdmissionFailure(
                    "SMTAlignmentError",
                    "SMT Alignment Error: requested %d cpus not multiple cpus per core = %d"
                            .formatted(count, machine.threadsPerCore()));
        }
        if (count > usable.size()) {
            throw count <= free.size()
                    ? new AdmissionFailure(
                            "SMTAlignmentError",
                            "SMT Alignment Error: not enough free physical CPUs: available physical CPUs = %d, requested CPUs = %d"
                                    .formatted(usable.size(), count))
                    : AdmissionFailure.ofAllocation(
                            "not enough cpus available to satisfy request: requested=%d, available=%d"
                                    .formatted(count, free.size()));
        }
        CpuSet aligned = nodes.map(machine::cpusOn).map(usable::intersection).orElse(CpuSet.EMPTY);
        CpuSet first = take(aligned, Math.min(count, aligned.size()));
        return first.union(take(usable.minus(first), count - first.size()));
    }

    /** With {@code full-pcpus-only}, a thread whose sibling is taken is of no use. */
    CpuSet usable(CpuSet free) {
        if (!options.contains(CpuOption.FULL_PCPUS_ONLY)) {
            return free;
        }
        Set<Integer> busyCores = machine.cpus().stream()
                .filter(cpu -> !free.contains(cpu.id()))
                .map(Cpu::core)
                .collect(toSet());
        return machine.cpusWhere(cpu -> !busyCores.contains(cpu.core()));
    }

    /** Whole sockets or NUMA nodes first, then whole cores, and then threads. Each comes from where least is free. */
    CpuSet pack(CpuSet free, int count) {
        CpuSet taken = CpuSet.EMPTY;
        for (ToIntFunction<Cpu> level : levels()) {
            CpuSet left = free.minus(taken);
            for (int group : tightestFirst(left).mapToInt(level).distinct().toArray()) {
                CpuSet whole = machine.cpusWhere(cpu -> level.applyAsInt(cpu) == group);
                if (left.containsAll(whole) && taken.size() + whole.size() <= count) {
                    taken = taken.union(whole);
                }
            }
        }
        return taken;
    }

    private CpuSet take(CpuSet free, int count) {
        if (count == 0) {
            return CpuSet.EMPTY;
        }
        Optional<CpuSet> inOneCache = Optional.of(free)
                .filter(_ -> options.contains(CpuOption.PREFER_ALIGN_CPUS_BY_UNCORECACHE))
                .flatMap(_ -> partsOf(free, Cpu::cache).stream()
                        .filter(cache -> cache.size() >= count)
                        .min(comparingInt(CpuSet::size)));
        return inOneCache
                .map(cache -> pack(cache, count))
                .or(() -> options.contains(CpuOption.DISTRIBUTE_CPUS_ACROSS_NUMA)
                        ? distribute(free, count)
                        : Optional.empty())
                .orElseGet(() -> pack(free, count));
    }

    /** Even shares from the fewest NUMA nodes that have them. */
    private Optional<CpuSet> distribute(CpuSet free, int count) {
        int step = options.contains(CpuOption.FULL_PCPUS_ONLY) ? machine.threadsPerCore() : 1;
        List<CpuSet> roomiest = partsOf(free, Cpu::node).stream()
                .sorted(comparingInt(node -> -node.size()))
                .toList();
        for (int nodes = 1; nodes <= roomiest.size(); nodes++) {
            CpuSet taken = CpuSet.EMPTY;
            for (int i = 0; i < nodes; i++) {
                taken = taken.union(pack(roomiest.get(i), step * Math.ceilDiv(count / step - i, nodes)));
            }
            if (taken.size() == count) {
                return Optional.of(taken);
            }
        }
        return Optional.empty();
    }

    private List<CpuSet> partsOf(CpuSet free, ToIntFunction<Cpu> level) {
        return machine.cpus().stream()
                .mapToInt(level)
                .distinct()
                .sorted()
                .mapToObj(group -> machine.cpusWhere(cpu -> level.applyAsInt(cpu) == group && free.contains(cpu.id())))
                .toList();
    }

    private Stream<Cpu> tightestFirst(CpuSet free) {
        List<Cpu> cpus =
                machine.cpus().stream().filter(cpu -> free.contains(cpu.id())).toList();
        Comparator<Cpu> order = (_, _) -> 0;
        for (ToIntFunction<Cpu> level : levels()) {
            Map<Integer, Long> freeIn = cpus.stream().collect(groupingBy(level::applyAsInt, counting()));
            order = order.thenComparingLong(cpu -> freeIn.getOrDefault(level.applyAsInt(cpu), 0L))
                    .thenComparingInt(level);
        }
        return cpus.stream().sorted(order);
    }

    /** The largest first. A socket may hold several NUMA nodes, or a node several sockets. */
    private List<ToIntFunction<Cpu>> levels() {
        return machine.count(Cpu::socket) >= machine.count(Cpu::node)
                ? List.of(Cpu::node, Cpu::socket, Cpu::core, Cpu::id)
                : List.of(Cpu::socket, Cpu::node, Cpu::core, Cpu::id);
    }
}
