package io.nodeplane.agent.config;

import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.Qos;
import io.nodeplane.agent.spec.Resources;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * How the node gives out CPUs and memory, and aligns them with devices.
 *
 * @param reservedCpus those of {@code reservedSystemCPUs}
 * @param reservedMemory by NUMA node
 * @param wholePod whether a pod's containers are aligned together, and not one by one
 * @param closestNodes whether, of two choices of equal size, the one whose NUMA nodes are closer wins
 */
public record Placement(
        boolean staticCpus,
        Set<CpuOption> cpuOptions,
        CpuSet reservedCpus,
        Duration cpuPeriod,
        boolean staticMemory,
        Map<Integer, ResourceList> reservedMemory,
        TopologyPolicy topology,
        boolean wholePod,
        boolean closestNodes,
        int mostNodes) {
    /** The {@code cpuManagerPolicyOptions} that the agent has. */
    public enum CpuOption {
        FULL_PCPUS_ONLY,
        STRICT_CPU_RESERVATION,
        DISTRIBUTE_CPUS_ACROSS_NUMA,
        PREFER_ALIGN_CPUS_BY_UNCORECACHE
    }

    public enum TopologyPolicy {
        NONE,
        BEST_EFFORT,
        RESTRICTED,
        SINGLE_NUMA_NODE
    }

    /** How many CPUs the container gets for itself. */
    public int exclusiveCpus(NodePod pod, PodContainer container) {
        long millicores = container.resources().requests().get(ResourceList.CPU);
        return staticCpus && isPinnable(pod) && millicores % 1000 == 0
                ? (int) Math.min(millicores / 1000, Integer.MAX_VALUE)
                : 0;
    }

    public boolean pinsMemoryOf(NodePod pod) {
        return staticMemory && isPinnable(pod);
    }

    /** Why the pod's CPU and memory cannot change, if so. */
    public Optional<String> forbidsResizeOf(NodePod pod) {
        return Optional.of("Resize is infeasible for Guaranteed Pods alongside " + (staticCpus ? "CPU" : "Memory")
                        + " Manager static policy")
                .filter(_ -> (staticCpus || staticMemory) && isPinnable(pod));
    }

    /** As with the kubelet, a pod that states resources for itself as a whole is never pinned. */
    private static boolean isPinnable(NodePod pod) {
        return Qos.of(pod) == Qos.GUARANTEED
                && Resources.of(pod.spec().getResources())
                        .requests()
                        .byResource()
                        .isEmpty();
    }
}
