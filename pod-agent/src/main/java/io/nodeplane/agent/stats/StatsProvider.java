package io.nodeplane.agent.stats;

import io.nodeplane.agent.cgroup.CgroupUsage;
import io.nodeplane.agent.cgroup.Cgroups;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.cri.CriRuntime;
import io.nodeplane.agent.cri.ImageStore;
import io.nodeplane.agent.cri.PodState;
import io.nodeplane.agent.host.FilesystemStats;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.proto.Cri;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import java.io.IOException;
import java.util.Map;
import java.util.stream.Stream;

/** The sources of every measurement. */
public record StatsProvider(
        Capacity capacity,
        ResourceList reserved,
        PodFolders folders,
        Cgroups cgroups,
        CriRuntime runtime,
        ImageStore images) {
    public FilesystemStats nodeDisk() throws IOException {
        return FilesystemStats.of(folders.root());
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
