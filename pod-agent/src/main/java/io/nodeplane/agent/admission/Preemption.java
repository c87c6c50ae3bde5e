package io.nodeplane.agent.admission;

import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Qos;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;

/** Chooses the pods that make room for a critical one: as few as will do, and of the lowest QoS classes. */
final class Preemption {
    private Preemption() {}

    /** Empty if even all the pods that may be preempted hold too little. */
    static Optional<List<NodePod>> victims(NodePod critical, ResourceList lacking, List<NodePod> active) {
        List<NodePod> candidates = active.stream()
                .filter(pod -> !pod.isCritical() || outranks(critical, pod))
                .toList();
        if (!isMet(after(lacking, candidates))) {
            return Optional.empty();
        }
        List<NodePod> victims = new ArrayList<>();
        List<Qos> classes = List.of(Qos.GUARANTEED, Qos.BURSTABLE, Qos.BEST_EFFORT);
        for (Qos qos : classes) {
            // A class gives only what would still be lacking if all lower ones went.
            List<NodePod> lower = candidates.stream()
                    .filter(pod -> classes.indexOf(Qos.of(pod)) > classes.indexOf(qos))
                    .toList();
            List<NodePod> peers = new ArrayList<>(
                    candidates.stream().filter(pod -> Qos.of(pod) == qos).toList());
            for (ResourceList rest = after(after(lacking, lower), victims);
                    !isMet(rest);
                    rest = after(rest, List.of(victims.getLast()))) {
                victims.add(closestFit(peers, rest));
                peers.remove(victims.getLast());
            }
        }
        return Optional.of(victims);
    }

    /** A static pod may state no priority, and is then never preempted. */
    private static boolean outranks(NodePod first, NodePod second) {
        return first.spec().getPriority() != null
                && second.spec().getPriority() != null
                && first.priority() > second.priority();
    }

    private static NodePod closestFit(List<NodePod> pods, ResourceList lacking) {
        ToDoubleFunction<NodePod> distance = pod -> lacking.minus(Admission.needs(pod)).byResource().entrySet().stream()
                .filter(rest -> rest.getValue() > 0)
                .mapToDouble(rest -> Math.pow((double) rest.getValue() / lacking.get(rest.getKey()), 2))
                .sum();
        return Collections.min(
                pods,
                Comparator.comparingDouble(distance)
                        .thenComparingLong(pod -> Admission.needs(pod).get(ResourceList.MEMORY))
                        .thenComparingLong(pod -> Admission.needs(pod).get(ResourceList.CPU)));
    }

    private static ResourceList after(ResourceList lacking, List<NodePod> gone) {
        return gone.stream().map(Admission::needs).reduce(lacking, ResourceList::minus);
    }

    private static boolean isMet(ResourceList lacking) {
        return lacking.byResource().values().stream().allMatch(amount -> amount == 0);
    }
}
