package io.nodeplane.agent.pod;

import io.nodeplane.agent.cgroup.Usage;
import io.nodeplane.agent.plan.ContainerView;
import io.nodeplane.agent.spec.Amounts;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Resources;
import java.io.IOException;
import java.util.List;

/** Changes the CPU and memory of running containers. */
record Resizer(Facilities node, Notebook notebook) {
    void apply(NodePod pod, List<ContainerView> containers) throws IOException, InterruptedException {
        long limit = Resources.of(pod).limits().get(Amounts.MEMORY);
        long used = node.cgroups().usageOf(pod).map(Usage::workingSet).orElse(0L);
        if (limit > 0 && used > limit) {
            throw new IOException("cannot lower the memory limit to " + limit + " bytes while the pod uses more");
        }
        node.cgroups().lift(pod);
        for (ContainerView container : containers) {
            String id = container.running().orElseThrow().id();
            node.runtime().resize(id, node.configs().limits().of(pod, container.member()));
        }
        node.cgroups().ensure(pod);
        containers.forEach(container -> notebook.edit(
                container.member(),
                notes -> notes.apply(container.running().orElseThrow().id(), container.member())));
    }
}
