package io.nodeplane.agent.pod;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import io.nodeplane.agent.spec.NodePod;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/** Decides whether a static pod runs under its current UID or the one that the first release gave it. */
final class StaticUids {
    private StaticUids() {}

    /**
     * A pod keeps the UID that the first release gave it for as long as it runs under that UID. It also takes that UID
     * if its manifest names a UID that is another pod's, as a copied manifest does.
     *
     * @param holder the namespace and name of the pod that has a UID on this node
     */
    static List<NodePod> settle(List<NodePod> pods, Function<String, Optional<String>> holder) {
        Map<String, Long> claims = pods.stream().collect(groupingBy(NodePod::uid, counting()));
        Predicate<NodePod> isContested = pod -> holder.apply(pod.uid())
                .map(name -> !name.equals(pod.toString()))
                .orElseGet(() -> claims.getOrDefault(pod.uid(), 0L) > 1);
        return pods.stream()
                .map(pod -> pod.firstReleaseUid()
                        .filter(other ->
                                isContested.test(pod) || holder.apply(other).isPresent())
                        .map(pod::withUid)
                        .orElse(pod))
                .toList();
    }
}
