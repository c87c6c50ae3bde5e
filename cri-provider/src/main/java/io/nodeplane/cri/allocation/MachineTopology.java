package io.nodeplane.cri.allocation;

import static java.util.Objects.requireNonNull;

import io.nodeplane.agent.host.KernelFiles;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.resource.HugePages;
import io.nodeplane.agent.resource.ResourceList;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The machine's online CPUs and its NUMA nodes, each in ascending order. */
public record MachineTopology(List<Cpu> cpus, List<NumaNode> nodes) {
    /** A core and a last-level cache go by the lowest of their CPUs. */
    public record Cpu(int id, int core, int cache, int socket, int node) {}

    /**
     * A NUMA node.
     *
     * @param memory ordinary memory, and each size of huge page
     * @param distances to each node
     */
    public record NumaNode(int id, ResourceList memory, List<Integer> distances) {}

    /** A kernel without NUMA has no folder for nodes, and counts as one node with the machine's memory. */
    public static MachineTopology read(Path sysfs, ResourceList capacity) throws IOException {
        Path system = sysfs.resolve("devices/system");
        List<NumaNode> nodes = new ArrayList<>();
        Map<Integer, Integer> nodeOfCpu = new HashMap<>();
        for (int id : listIn(system.resolve("node/online")).ids()) {
            Path folder = system.resolve("node/node" + id);
            listIn(folder.resolve("cpulist")).stream().forEach(cpu -> nodeOfCpu.put(cpu, id));
            Matcher total = Pattern.compile("MemTotal:\\s*(\\d+)").matcher(KernelFiles.text(folder.resolve("meminfo")));
            nodes.add(node(
                    id,
                    total.find() ? 1024 * Long.parseLong(requireNonNull(total.group(1))) : 0,
                    Machine.hugePages(folder.resolve("hugepages")),
                    Pattern.compile("\\d+")
                            .matcher(KernelFiles.text(folder.resolve("distance")))
                            .results()
                            .map(number -> Integer.valueOf(number.group()))
                            .toList()));
        }
        if (nodes.isEmpty()) {
            nodes.add(node(0, capacity.get(ResourceList.MEMORY), HugePages.in(capacity), List.of()));
        }
        List<Cpu> cpus = listIn(system.resolve("cpu/online")).stream()
                .mapToObj(id -> cpu(id, system.resolve("cpu/cpu" + id), nodeOfCpu.getOrDefault(id, 0)))
                .toList();
        if (cpus.isEmpty()) {
            throw new IOException("cannot read the machine's CPUs from " + system.resolve("cpu/online"));
        }
        return new MachineTopology(cpus, List.copyOf(nodes));
    }

    public CpuSet cpuIds() {
        return cpusWhere(_ -> true);
    }

    public CpuSet nodeIds() {
        return CpuSet.of(nodes.stream().mapToInt(NumaNode::id));
    }

    public CpuSet cpusOn(CpuSet nodeIds) {
        return cpusWhere(cpu -> nodeIds.contains(cpu.node()));
    }

    public CpuSet cpusWhere(Predicate<Cpu> test) {
        return CpuSet.of(cpus.stream().filter(test).mapToInt(Cpu::id));
    }

    /** How many different cores, sockets or the like there are. */
    public int count(ToIntFunction<Cpu> level) {
        return (int) cpus.stream().mapToInt(level).distinct().count();
    }

    public int threadsPerCore() {
        return cpus.size() / count(Cpu::core);
    }

    /** The sum over all pairs. */
    long distanceWithin(CpuSet nodeIds) {
        return nodes.stream()
                .filter(from -> nodeIds.contains(from.id()))
                .flatMapToInt(from -> IntStream.range(
                                0, Math.min(nodes.size(), from.distances().size()))
                        .filter(to -> nodeIds.contains(nodes.get(to).id()))
                        .map(from.distances()::get))
                .sum();
    }

    private static NumaNode node(int id, long total, ResourceList hugePages, List<Integer> distances) {
        return new NumaNode(id, hugePages.with(ResourceList.MEMORY, total - HugePages.total(hugePages)), distances);
    }

    private static Cpu cpu(int id, Path folder, int node) {
        return new Cpu(
                id,
                listIn(folder.resolve("topology/thread_siblings_list")).stream()
                        .min()
                        .orElse(id),
                listIn(folder.resolve("cache/index3/shared_cpu_list")).stream()
                        .min()
                        .orElse(0),
                (int) KernelFiles.number(folder.resolve("topology/physical_package_id")),
                node);
    }

    private static CpuSet listIn(Path file) {
        return CpuSet.parse(KernelFiles.text(file)).orElse(CpuSet.EMPTY);
    }
}
