package io.nodeplane.agent.source;

import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.agent.api.WatchByNode;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.informer.Resource;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * The pods that the API has bound to one Node, mirror pods among them.
 *
 * @param mayStart whether the other API data that pods need has arrived. No pod is listed until then
 */
public record ApiPods(WatchByNode<NodePod> watch, String nodeName, BooleanSupplier mayStart) implements PodSource {
    /** The watch that the Nodes of one process share. */
    public static WatchByNode<NodePod> watch(ApiClient api, List<String> nodes, Consumer<String> onChange) {
        return new WatchByNode<>(
                api,
                Resource.at("/api/v1/pods"),
                "spec.nodeName",
                nodes,
                Requests.codec(Pod.class, pod -> NodePod.of(pod, Origin.API)),
                onChange);
    }

    @Override
    public Optional<PodSource.Listing> listing() {
        return watch.isListed() && mayStart.getAsBoolean()
                ? Optional.of(new PodSource.Listing(List.copyOf(watch.of(nodeName)), true))
                : Optional.empty();
    }
}
