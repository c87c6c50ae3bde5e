package io.nodeplane.agent.spec;

import java.util.List;

/** A pod's quality-of-service class. */
public enum Qos {
    GUARANTEED("Guaranteed"),
    BURSTABLE("Burstable"),
    BEST_EFFORT("BestEffort");

    private final String apiName;

    Qos(String apiName) {
        this.apiName = apiName;
    }

    public static Qos of(NodePod pod) {
        Resources own = Resources.of(pod.spec().getResources());
        List<Resources> parts =
                asksForNothing(own) ? Resources.ofContainers(pod).toList() : List.of(own);
        if (parts.stream().allMatch(Qos::asksForNothing)) {
            return BEST_EFFORT;
        }
        return parts.stream().allMatch(Qos::asksForItsLimits) ? GUARANTEED : BURSTABLE;
    }

    @Override
    public String toString() {
        return apiName;
    }

    private static boolean asksForNothing(Resources part) {
        return Resources.COMPUTE.stream()
                .allMatch(
                        each -> part.requests().get(each) == 0 && part.limits().get(each) == 0);
    }

    private static boolean asksForItsLimits(Resources part) {
        return Resources.COMPUTE.stream()
                .allMatch(each -> part.limits().get(each) > 0
                        && part.limits().get(each) == part.requests().get(each));
    }
}
