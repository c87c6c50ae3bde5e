package io.nodeplane.agent.pod;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.admission.Admission;
import io.nodeplane.agent.spec.NodePod;
import java.util.List;
import java.util.Optional;

/**
 * The desired state of a pod on this node.
 *
 * @param pod with the resources that it has been granted
 * @param inApi where its status goes: its own object, or its mirror's
 * @param gone whether no source has it any more, so that all of it is to be removed
 * @param blocked whether it must wait for others to stop: an earlier pod of its name, or those that it preempts
 */
public record DesiredPod(
        NodePod pod, Optional<Pod> inApi, Optional<Admission.HeldResize> heldResize, boolean gone, boolean blocked) {
    public boolean isToStop() {
        return gone || pod.isDeleted() || NodePod.isTerminal(pod.status());
    }

    /** The conditions that the API has, for the readiness gates among them. */
    public List<PodCondition> gates() {
        return inApi.map(Pod::getStatus).map(PodStatus::getConditions).orElse(List.of());
    }

    public static DesiredPod toRun(NodePod pod) {
        return new DesiredPod(pod, Optional.empty(), Optional.empty(), false, false);
    }

    public static DesiredPod toRemove(NodePod pod) {
        return new DesiredPod(pod, Optional.empty(), Optional.empty(), true, false);
    }
}
