package io.nodeplane.cri.worker;

import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.cri.cgroup.CgroupUsage;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.container.ContainerLimits;
import io.nodeplane.cri.plan.ContainerView;
import io.nodeplane.cri.plan.PodView;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ContainerRuntime;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Changes the CPU and memory of running containers. */
record PodResizer(ContainerRuntime runtime, ContainerLimits limits, Cgroups cgroups) {
    /** The pod's own limits wait for a resize that is under way, which checks first that they are safe. */
    void fitCgroup(PodView view) throws IOException {
        if (view.isResizing()) {
            cgroups.liftLimits(view.pod());
        } else {
            cgroups.ensure(view.pod());
        }
    }

    /** On cgroup v2, a memory limit below the current usage is not refused: it causes an OOM kill. */
    void apply(NodePod pod, List<ContainerView> containers, ReasonCache reasonCache)
            throws IOException, InterruptedException {
        requireRoom(
                "the pod",
                Resources.of(pod),
                cgroups.usageOf(pod).map(CgroupUsage::workingSet).orElse(0L));
        Map<String, Cri.ContainerStats> stats = runtime.stats();
        for (ContainerView container : containers) {
            Cri.ContainerStats used =
                    stats.getOrDefault(container.running().orElseThrow().id(), Cri.ContainerStats.getDefaultInstance());
            requireRoom(
                    "container " + container.podContainer().name(),
                    container.podContainer().resources(),
                    used.getMemory().getWorkingSetBytes().getValue());
        }
        cgroups.liftLimits(pod);
        for (ContainerView container : containers) {
            String id = container.running().orElseThrow().id();
            runtime.resize(id, limits.of(pod, container.podContainer()));
        }
        cgroups.ensure(pod);
        containers.forEach(container -> reasonCache.edit(
                container.podContainer(),
                notes -> notes.apply(container.running().orElseThrow().id(), container.podContainer())));
    }

    private static void requireRoom(String subject, Resources resources, long used) throws IOException {
        long limit = resources.limits().get(ResourceList.MEMORY);
        if (limit > 0 && used > limit) {
            throw new IOException(
                    "cannot lower the memory limit to " + limit + " bytes while " + subject + " uses more");
        }
    }
}
