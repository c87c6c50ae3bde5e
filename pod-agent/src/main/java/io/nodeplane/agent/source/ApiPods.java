package io.nodeplane.agent.source;

import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.agent.api.Api;
import io.nodeplane.agent.api.Watch;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** The pods that the API has bound to this node, mirror pods among them. */
public final class ApiPods implements PodSource {
    private final Watch<NodePod> watch;
    private final BooleanSupplier mayStart;

    /** Nothing is listed until {@code mayStart}, which says that all else a pod needs of the API has come. */
    public ApiPods(Api api, String nodeName, BooleanSupplier mayStart, Runnable onChange) {
        this.watch = new Watch<>(
                api,
                new Watch.Query<>(Pod.class, "", "spec.nodeName", nodeName, onChange),
                pod -> NodePod.of(pod, Origin.API));
        this.mayStart = mayStart;
    }

    @Override
    public Origin origin() {
        return Origin.API;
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
