package io.nodeplane.agent.source;

import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.informer.ObjectCache;
import io.nodeplane.kube.informer.Resource;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** The pods that the API has bound to this node, mirror pods among them. */
public final class ApiPods implements PodSource {
    private final ObjectCache<NodePod> watch;
    private final BooleanSupplier mayStart;

    /**
     * No pod is listed until {@code mayStart} is true, which means that the other API data that pods need has arrived.
     */
    public ApiPods(ApiClient api, String nodeName, BooleanSupplier mayStart, Runnable onChange) {
        this.watch = new ObjectCache<>(
                api,
                Resource.at("/api/v1/pods").withField("spec.nodeName", nodeName),
                Requests.codec(Pod.class, pod -> NodePod.of(pod, Origin.API)),
                onChange);
        this.mayStart = mayStart;
    }

    @Override
    public void start() {
        watch.start();
    }

    @Override
    public Optional<PodSource.Listing> listing() {
        return watch.isListed() && mayStart.getAsBoolean()
                ? Optional.of(new PodSource.Listing(List.copyOf(watch.values()), true))
                : Optional.empty();
    }
}
