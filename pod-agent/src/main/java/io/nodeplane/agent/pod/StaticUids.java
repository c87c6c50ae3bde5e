package io.nodeplane.agent.pod;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import io.nodeplane.agent.spec.NodePod;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Decides which of its two UIDs a static pod runs under. */
final class StaticUids {
    private StaticUids() {}

    /**
     * A pod keeps the UID that the first release gave it while it runs under that. It takes that one too if its manifest
     * names a UID that another pod has, as one copied from {@code kubectl get} does.
     */
    static List<NodePod> settle(List<NodePod> pods, Predicate<String> isOnTheNode) {
        Map<String, Long> claims = pods.stream().collect(groupingBy(NodePod::uid, counting()));
        return pods.stream()
                .map(pod -> pod.firstReleaseUid()
                        .filter(other -> claims.getOrDefault(pod.uid(), 0L) > 1 || isOnTheNode.test(other))
                        .map(pod::withUid)
                        .orElse(pod))
                .toList();
    }
}
