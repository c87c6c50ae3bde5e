package io.nodeplane.cri.container;

import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.resource.HugePages;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.Qos;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.cri.cgroup.CgroupLimits;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.proto.Cri;
import java.util.Map;
import java.util.stream.LongStream;

/** A container's CPU and memory limits, and its OOM score adjustment. */
public record ContainerLimits(AgentSettings.Limits settings, Cgroups cgroups, ResourceList capacity) {
    private static final int LAST_TO_DIE = -997;
    private static final int FIRST_TO_DIE = 1000;

    public Cri.Resources of(NodePod pod, PodContainer podContainer) {
        boolean pinned = settings.placement().exclusiveCpus(pod, podContainer) > 0;
        CgroupLimits bounds = CgroupLimits.of(Resources.of(pod, podContainer), settings.cpuQuota() && !pinned);
        var resources = of(bounds).setOomScoreAdj(oomScore(pod, podContainer));
        // A size that the container does not ask for is limited to nothing.
        Map<Long, Long> hugePages =
                HugePages.bySize(Resources.of(pod, podContainer).limits());
        HugePages.bySize(capacity)
                .keySet()
                .forEach(size -> resources.addHugePageLimits(Cri.Resources.HugePageLimit.newBuilder()
                        .setPageSize(HugePages.cgroupNameOf(size))
                        .setLimit(hugePages.getOrDefault(size, 0L))));
        if (cgroups.isUnified() && settings.killWholeContainer()) {
            resources.putUnified("memory.oom.group", "1");
        }
        if (cgroups.limitsSwap() && cgroups.isUnified()) {
            resources.putUnified("memory.swap.max", "0");
        } else if (cgroups.limitsSwap()) {
            resources.setMemorySwapLimit(bounds.memory());
        }
        return resources.build();
    }

    /** The sum of the containers' resources, by which a runtime sizes a virtual machine. */
    Cri.Resources ofSandbox(NodePod pod) {
        Resources all = Resources.of(pod);
        ResourceList overhead = ResourceList.of(pod.spec().getOverhead());
        Resources own =
                new Resources(all.requests().minus(overhead), all.limits().minus(overhead));
        return of(CgroupLimits.of(own, settings.cpuQuota())).build();
    }

    Cri.Resources ofOverhead(NodePod pod) {
        ResourceList overhead = ResourceList.of(pod.spec().getOverhead());
        return overhead.equals(ResourceList.NONE)
                ? Cri.Resources.getDefaultInstance()
                : of(CgroupLimits.of(new Resources(overhead, overhead), settings.cpuQuota()))
                        .build();
    }

    private Cri.Resources.Builder of(CgroupLimits bounds) {
        return Cri.Resources.newBuilder()
                .setCpuShares(bounds.cpuShares())
                .setCpuPeriod(settings.cpuQuota() ? CgroupLimits.PERIOD_MICROS : 0)
                .setCpuQuota(bounds.cpuQuotaMicros())
                .setMemoryLimit(bounds.memory());
    }

    private long oomScore(NodePod pod, PodContainer podContainer) {
        if (pod.isCritical() && "system-node-critical".equals(pod.spec().getPriorityClassName())) {
            return LAST_TO_DIE;
        }
        long request = memoryRequest(podContainer);
        if (podContainer.is(PodContainer.Role.SIDECAR)) {
            // A sidecar should not die before a container that it serves.
            LongStream mainRequests = pod.containers(PodContainer.Role.MAIN).mapToLong(ContainerLimits::memoryRequest);
            request = Math.max(request, mainRequests.min().orElse(0));
        }
        request += Resources.unclaimedMemory(pod) / pod.regularContainers().count();
        return switch (Qos.of(pod)) {
            case GUARANTEED -> LAST_TO_DIE;
            case BEST_EFFORT -> FIRST_TO_DIE;
            case BURSTABLE ->
                Math.clamp(
                        FIRST_TO_DIE - 1000 * request / capacity.get(ResourceList.MEMORY),
                        FIRST_TO_DIE + LAST_TO_DIE,
                        FIRST_TO_DIE - 1);
        };
    }

    private static long memoryRequest(PodContainer podContainer) {
        return podContainer.resources().requests().get(ResourceList.MEMORY);
    }
}
