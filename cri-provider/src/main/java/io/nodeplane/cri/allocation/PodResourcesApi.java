package io.nodeplane.cri.allocation;

import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.cri.grpc.GrpcServer;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;

/** The service on {@code pod-resources/kubelet.sock}, which tells other programs on the node who holds what. */
public record PodResourcesApi(Allocators allocators, Supplier<List<NodePod>> activePods) {
    public GrpcServer service() {
        Plugins.Empty empty = Plugins.Empty.getDefaultInstance();
        return new GrpcServer("v1.PodResourcesLister")
                .with("List", empty, _ -> describe(activePods.get()))
                .with("Get", Plugins.PodName.getDefaultInstance(), this::get)
                .with("GetAllocatableResources", empty, _ -> {
                    var all = Plugins.AllocatableResources.newBuilder();
                    allocators.all().forEach(allocator -> allocator.describeAllocatable(all));
                    return all.build();
                });
    }

    private Plugins.Pods get(Plugins.PodName wanted) throws IOException {
        return describe(List.of(activePods.get().stream()
                .filter(pod ->
                        pod.name().equals(wanted.getName()) && pod.namespace().equals(wanted.getNamespace()))
                .findFirst()
                .orElseThrow(() -> new IOException(
                        "pod " + wanted.getName() + " in namespace " + wanted.getNamespace() + " not found"))));
    }

    private Plugins.Pods describe(List<NodePod> pods) {
        Plugins.Pods.Builder reply = Plugins.Pods.newBuilder();
        for (NodePod pod : pods) {
            var described =
                    Plugins.PodResources.newBuilder().setName(pod.name()).setNamespace(pod.namespace());
            for (PodContainer container :
                    pod.containers().stream().filter(PodContainer::serves).toList()) {
                var held = Plugins.ContainerResources.newBuilder().setName(container.name());
                allocators.all().forEach(allocator -> allocator.describe(pod.uid(), container.name(), held));
                described.addContainers(held);
            }
            reply.addPods(described);
        }
        return reply.build();
    }
}
