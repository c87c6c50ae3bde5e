package io.nodeplane.agent.status;

import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodReadinessGate;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.time.Times;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The conditions that follow from a pod's containers.
 *
 * @param last the status before, whose conditions keep their times if they have not changed
 */
public record PodConditions(NodePod pod, PodStatus last, Instant now) {
    /**
     * Ready and ContainersReady, for a pod that has not ended.
     *
     * @param unready the names of the containers that should be ready and are not
     * @param gates the conditions that the API has, for the readiness gates among them
     */
    public List<PodCondition> readiness(List<String> unready, List<PodCondition> gates) {
        if (!unready.isEmpty()) {
            return notReady(
                    "ContainersNotReady", "containers with unready status: [" + String.join(" ", unready) + "]");
        }
        PodCondition ready = pod.spec().getReadinessGates().stream()
                .map(PodReadinessGate::getConditionType)
                .filter(gate -> gates.stream()
                        .noneMatch(
                                condition -> gate.equals(condition.getType()) && "True".equals(condition.getStatus())))
                .findFirst()
                .map(gate -> of(
                        "Ready",
                        false,
                        "ReadinessGatesNotReady",
                        "the status of pod readiness gate \"" + gate + "\" is not \"True\""))
                .orElseGet(() -> of("Ready", true, null, null));
        return List.of(ready, of("ContainersReady", true, null, null));
    }

    /** Ready and ContainersReady, for a pod that has ended. */
    public List<PodCondition> ended(String phase) {
        return notReady(phase.equals("Succeeded") ? "PodCompleted" : "PodFailed", null);
    }

    /** The names are those of the init containers that have yet to pass. */
    public PodCondition initialized(String phase, List<String> incomplete) {
        return incomplete.isEmpty()
                ? of("Initialized", true, phase.equals("Succeeded") ? "PodCompleted" : null, null)
                : of(
                        "Initialized",
                        false,
                        "ContainersNotInitialized",
                        "containers with incomplete status: [" + String.join(" ", incomplete) + "]");
    }

    /** Empty if the pod is itself to blame for its end. */
    public Optional<PodCondition> disruption(PodTermination end) {
        return end.cause().isDisruption()
                ? Optional.of(of("DisruptionTarget", true, "TerminationByKubelet", end.message()))
                : Optional.empty();
    }

    public PodCondition of(String type, boolean holds, @Nullable String reason, @Nullable String message) {
        PodCondition condition = new PodCondition();
        condition.setType(type);
        condition.setStatus(holds ? "True" : "False");
        condition.setReason(reason);
        condition.setMessage(message);
        condition.setObservedGeneration(pod.metadata().getGeneration());
        condition.setLastTransitionTime(last.getConditions().stream()
                .filter(old ->
                        type.equals(old.getType()) && condition.getStatus().equals(old.getStatus()))
                .findFirst()
                .map(PodCondition::getLastTransitionTime)
                .orElse(Times.stamp(now)));
        return condition;
    }

    private List<PodCondition> notReady(String reason, @Nullable String message) {
        return List.of(of("Ready", false, reason, message), of("ContainersReady", false, reason, message));
    }
}
