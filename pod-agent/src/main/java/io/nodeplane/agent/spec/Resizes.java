package io.nodeplane.agent.spec;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.nodeplane.agent.json.Json;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** A live pod's CPU and memory can change. Until the node grants the change, the pod runs as a copy with the old numbers. */
public final class Resizes {
    private Resizes() {}

    public static boolean between(NodePod granted, NodePod wanted) {
        return !granted.spec().equals(wanted.spec())
                && wanted.containers().stream()
                        .anyMatch(podContainer -> granted.container(podContainer.name())
                                .filter(old -> !old.resources().equals(podContainer.resources()))
                                .isPresent());
    }

    public static NodePod heldAt(NodePod granted, NodePod wanted) {
        return with(
                wanted,
                name -> granted.container(name)
                        .map(podContainer -> podContainer.spec().getResources()));
    }

    /** The pod with the resources from its status, which the agent granted before it restarted. */
    public static NodePod asReported(NodePod pod) {
        return with(pod, name -> NodePod.statusOf(name, pod.status()).map(ContainerStatus::getResources));
    }

    private static NodePod with(NodePod pod, Function<String, Optional<ResourceRequirements>> resources) {
        Pod copy = Json.copy(pod.object(), Pod.class);
        Stream.concat(copy.getSpec().getInitContainers().stream(), copy.getSpec().getContainers().stream())
                .forEach(container -> resources.apply(container.getName()).ifPresent(container::setResources));
        return NodePod.of(copy, pod.origin());
    }
}
