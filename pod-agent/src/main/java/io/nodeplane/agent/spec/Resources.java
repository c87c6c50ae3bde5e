package io.nodeplane.agent.spec;

import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.nodeplane.agent.resource.HugePages;
import io.nodeplane.agent.resource.ResourceList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The requests and limits of a container or a pod. A limit of zero is none. */
public record Resources(ResourceList requests, ResourceList limits) {
    static final List<String> COMPUTE = List.of(ResourceList.CPU, ResourceList.MEMORY);

    public static Resources of(@Nullable ResourceRequirements requirements) {
        return requirements == null
                ? new Resources(ResourceList.NONE, ResourceList.NONE)
                : new Resources(ResourceList.of(requirements.getRequests()), ResourceList.of(requirements.getLimits()));
    }

    /**
     * The most that the pod needs at any time. It has a CPU or memory limit only if it or all containers set one.
     */
    public static Resources of(NodePod pod) {
        Resources own = of(pod.spec().getResources());
        ResourceList overhead = ResourceList.of(pod.spec().getOverhead());
        ResourceList requests = peak(pod.containers(), PodContainer::requests);
        ResourceList limits = peak(pod.containers(), each -> each.resources().limits);
        for (String resource : COMPUTE) {
            if (own.requests.get(resource) > 0) {
                requests = requests.with(resource, own.requests.get(resource));
            }
            boolean allLimited = ofContainers(pod).allMatch(each -> each.limits.get(resource) > 0);
            long limit = own.limits.get(resource) > 0 || !allLimited ? own.limits.get(resource) : limits.get(resource);
            limits = limits.with(resource, limit == 0 ? 0 : limit + overhead.get(resource));
        }
        requests = requests.overriddenBy(HugePages.in(own.requests));
        return new Resources(requests.plus(overhead), limits);
    }

    /** A container without a limit of its own has the pod's, if the pod sets one. */
    public static Resources of(NodePod pod, PodContainer podContainer) {
        Resources own = podContainer.resources();
        ResourceList limits = HugePages.in(of(pod.spec().getResources()).limits).overriddenBy(own.limits);
        for (String resource : COMPUTE) {
            if (limits.get(resource) == 0) {
                limits = limits.with(
                        resource, of(pod.spec().getResources()).limits.get(resource));
            }
        }
        return new Resources(own.requests, limits);
    }

    /** The memory that the pod as a whole requests beyond its containers' requests. */
    public static long unclaimedMemory(NodePod pod) {
        long own = of(pod.spec().getResources()).requests.get(ResourceList.MEMORY);
        return Math.max(0, own - peak(pod.containers(), PodContainer::requests).get(ResourceList.MEMORY));
    }

    public boolean differsIn(String resource, Resources other) {
        return requests.get(resource) != other.requests.get(resource)
                || limits.get(resource) != other.limits.get(resource);
    }

    static Stream<Resources> ofContainers(NodePod pod) {
        return pod.regularContainers().map(PodContainer::resources);
    }

    /** The most that these containers need at once, as a plain init container ends before the next one starts. */
    public static ResourceList peak(List<PodContainer> containers, Function<PodContainer, ResourceList> need) {
        ResourceList lasting = ResourceList.NONE;
        ResourceList peak = ResourceList.NONE;
        for (PodContainer podContainer : containers) {
            ResourceList withIt = lasting.plus(need.apply(podContainer));
            peak = peak.max(withIt);
            if (podContainer.serves()) {
                lasting = withIt;
            }
        }
        return peak;
    }
}
