package io.nodeplane.agent.stats;

import io.nodeplane.agent.cgroup.Cgroups;
import io.nodeplane.agent.cgroup.Usage;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.cri.CriRuntime;
import io.nodeplane.agent.cri.ImageStore;
import io.nodeplane.agent.cri.PodState;
import io.nodeplane.agent.host.Disk;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.proto.Cri;
import io.nodeplane.agent.resource.Amounts;
import io.nodeplane.agent.spec.NodePod;
import java.io.IOException;
import java.util.Map;
import java.util.stream.Stream;

/** The sources of every measurement. */
public record Gauges(
        Capacity capacity,
        Amounts reserved,
        PodFolders folders,
        Cgroups cgroups,
        CriRuntime runtime,
        ImageStore images) {
    public Disk nodeDisk() throws IOException {
        return Disk.of(folders.root());
    }

    /** What the cgroup of all pods may use. */
    public long podMemory() {
        return capacity.total().minus(reserved).get(Amounts.MEMORY);
    }

    /** From the pod's cgroup, or where it has none, the sum of its containers. */
    public Usage usageOf(NodePod pod, PodState state, Map<String, Cri.ContainerStats> containers) {
        return cgroups.usageOf(pod)
                .orElseGet(() -> state.runs().stream()
                        .flatMap(run -> Stream.ofNullable(containers.get(run.id())))
                        .map(Gauges::usageOf)
                        .reduce(Usage.NONE, Usage::plus));
    }

    static Usage usageOf(Cri.ContainerStats container) {
        Cri.ContainerStats.Memory memory = container.getMemory();
        return new Usage(
                container.getCpu().getCoreNanoseconds().getValue(),
                memory.getUsageBytes().getValue(),
                memory.getWorkingSetBytes().getValue(),
                memory.getRssBytes().getValue(),
                memory.getPageFaults().getValue(),
                memory.getMajorPageFaults().getValue(),
                0);
    }
}
