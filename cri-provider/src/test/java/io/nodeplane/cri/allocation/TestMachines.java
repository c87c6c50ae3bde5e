package io.nodeplane.cri.allocation;

import static java.util.stream.Collectors.joining;

import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.resource.ResourceList;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Writes the sysfs of a machine, with 4 GiB on each NUMA node, and reads it back. */
public final class TestMachines {
    private TestMachines() {}

    /** As Linux numbers them: first one thread of every core, then the second. A cache holds two cores. */
    public static MachineTopology of(Path sysfs, int sockets, int nodesPerSocket, int coresPerNode, int threads)
            throws IOException {
        Path system = sysfs.resolve("devices/system");
        int nodes = sockets * nodesPerSocket;
        int cores = nodes * coresPerNode;
        Function<IntPredicate, CpuSet> cpusOfCores =
                test -> CpuSet.of(IntStream.range(0, cores * threads).filter(cpu -> test.test(cpu % cores)));
        write(system.resolve("cpu/online"), cpusOfCores.apply(_ -> true));
        write(system.resolve("node/online"), CpuSet.of(IntStream.range(0, nodes)));
        for (int cpu = 0; cpu < cores * threads; cpu++) {
            int core = cpu % cores;
            Path folder = system.resolve("cpu/cpu" + cpu);
            write(folder.resolve("topology/thread_siblings_list"), cpusOfCores.apply(other -> other == core));
            write(folder.resolve("cache/index3/shared_cpu_list"), cpusOfCores.apply(other -> other / 2 == core / 2));
            write(folder.resolve("topology/physical_package_id"), core / coresPerNode / nodesPerSocket);
        }
        for (int node : IntStream.range(0, nodes).toArray()) {
            Path folder = system.resolve("node/node" + node);
            write(folder.resolve("cpulist"), cpusOfCores.apply(core -> core / coresPerNode == node));
            write(folder.resolve("meminfo"), "Node " + node + " MemTotal:        4194304 kB");
            write(folder.resolve("hugepages/hugepages-1048576kB/nr_hugepages"), node == 1 ? 1 : 0);
            write(
                    folder.resolve("distance"),
                    IntStream.range(0, nodes)
                            .mapToObj(other -> other == node
                                    ? "10"
                                    : other / nodesPerSocket == node / nodesPerSocket ? "12" : "32")
                            .collect(joining(" ")));
        }
        return MachineTopology.read(sysfs, ResourceList.NONE);
    }

    public static CpuSet set(String list) {
        return CpuSet.parse(list).orElseThrow();
    }

    private static void write(Path file, Object value) throws IOException {
        Files.createDirectories(file.getParent());
        Files.writeString(file, value + "\n");
    }
}
