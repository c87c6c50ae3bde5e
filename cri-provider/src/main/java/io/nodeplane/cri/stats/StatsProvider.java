package io.nodeplane.cri.stats;

import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.host.FilesystemStats;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.cri.cgroup.CgroupUsage;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.CriRuntime;
import io.nodeplane.cri.runtime.ImageStore;
import io.nodeplane.cri.runtime.PodState;
import java.io.IOException;
import java.util.Map;
import java.util.stream.Stream;

/** The sources of every measurement. */
public record StatsProvider(
        Capacity capacity,
        ResourceList reserved,
        boolean secondNode,
        PodFolders folders,
        Cgroups cgroups,
        CriRuntime runtime,
        ImageStore images) {
    public FilesystemStats nodeDisk() throws IOException {
        return FilesystemStats.of(folders.root());
    }

    /** A second Node has only its pods. The rest of the machine is the other Node's. */
    public CgroupUsage usageOfNode() {
        return secondNode ? cgroups.usageOfAllPods().orElse(CgroupUsage.NONE) : cgroups.usageOfNode();
    }

    /** The memory that the cgroup of all pods may use. */
    public long podMemory() {
        return capacity.total().minus(reserved).get(ResourceList.MEMORY);
    }

    /** From the pod's cgroup, or where it has none, the sum of its containers. */
    public CgroupUsage usageOf(NodePod pod, PodState state, Map<String, Cri.ContainerStats> containers) {
        return cgroups.usageOf(pod)
                .orElseGet(() -> state.attempts().stream()
                        .flatMap(attempt -> Stream.ofNullable(containers.get(attempt.id())))
                        .map(StatsProvider::usageOf)
                        .reduce(CgroupUsage.NONE, CgroupUsage::plus));
    }

    static CgroupUsage usageOf(Cri.ContainerStats container) {
        Cri.ContainerStats.Memory memory = container.getMemory();
        return new CgroupUsage(
                container.getCpu().getCoreNanoseconds().getValue(),
                memory.getUsageBytes().getValue(),
                memory.getWorkingSetBytes().getValue(),
                memory.getRssBytes().getValue(),
                memory.getPageFaults().getValue(),
                memory.getMajorPageFaults().getValue(),
                0);
    }
}
