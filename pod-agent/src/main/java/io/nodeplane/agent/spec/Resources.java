package io.nodeplane.agent.spec;

import io.nodeplane.agent.resource.Amounts;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The requests and limits of a container or a pod. A limit of zero is none. */
public record Resources(Amounts requests, Amounts limits) {
    static final List<String> COMPUTE = List.of(Amounts.CPU, Amounts.MEMORY);

    public static Resources of(@Nullable ResourceRequirements requirements) {
        return requirements == null
                ? new Resources(Amounts.NONE, Amounts.NONE)
                : new Resources(Amounts.of(requirements.getRequests()), Amounts.of(requirements.getLimits()));
    }

    /** The most that the pod needs at any time. It has a CPU or memory limit only if nothing in it goes without. */
    public static Resources of(NodePod pod) {
        Resources own = of(pod.spec().getResources());
        Amounts overhead = Amounts.of(pod.spec().getOverhead());
        Amounts requests = peak(pod, Resources::requests);
        Amounts limits = peak(pod, Resources::limits);
        for (String resource : COMPUTE) {
            if (own.requests.get(resource) > 0) {
                requests = requests.with(resource, own.requests.get(resource));
            }
            boolean allLimited = ofContainers(pod).allMatch(each -> each.limits.get(resource) > 0);
            long limit = own.limits.get(resource) > 0 || !allLimited ? own.limits.get(resource) : limits.get(resource);
            limits = limits.with(resource, limit == 0 ? 0 : limit + overhead.get(resource));
        }
        return new Resources(requests.plus(overhead), limits);
    }

    /** A container without a limit of its own has the pod's, if the pod sets one. */
    public static Resources of(NodePod pod, Member member) {
        Resources own = member.resources();
        Amounts limits = own.limits;
        for (String resource : COMPUTE) {
            if (limits.get(resource) == 0) {
                limits = limits.with(
                        resource, of(pod.spec().getResources()).limits.get(resource));
            }
        }
        return new Resources(own.requests, limits);
    }

    /** What the pod as a whole requests beyond its containers. */
    public static long unclaimedMemory(NodePod pod) {
        long own = of(pod.spec().getResources()).requests.get(Amounts.MEMORY);
        return Math.max(0, own - peak(pod, Resources::requests).get(Amounts.MEMORY));
    }

    public boolean differsIn(String resource, Resources other) {
        return requests.get(resource) != other.requests.get(resource)
                || limits.get(resource) != other.limits.get(resource);
    }

    static Stream<Resources> ofContainers(NodePod pod) {
        return pod.regularMembers().map(Member::resources);
    }

    private static Amounts peak(NodePod pod, Function<Resources, Amounts> side) {
        Amounts lasting = Amounts.NONE;
        Amounts peak = Amounts.NONE;
        for (Member member : pod.members()) {
            Amounts withIt = lasting.plus(side.apply(member.resources()));
            peak = peak.max(withIt);
            if (member.serves()) {
                lasting = withIt;
            }
        }
        return peak;
    }
}
