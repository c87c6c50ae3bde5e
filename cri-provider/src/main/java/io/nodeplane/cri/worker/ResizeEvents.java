package io.nodeplane.cri.worker;

import static java.util.stream.Collectors.toMap;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Tells of a resize when a pod's status shows that it must wait, cannot be done, or is complete. */
record ResizeEvents(AgentEvents.About events) {
    private static final String PENDING = "PodResizePending";
    private static final String IN_PROGRESS = "PodResizeInProgress";

    void between(PodStatus before, PodStatus after) {
        Optional<PodCondition> pending = condition(after, PENDING);
        if (pending.isPresent()) {
            String reason = pending.get().getReason();
            if (!condition(before, PENDING).map(PodCondition::getReason).equals(Optional.of(reason))) {
                events.warning(
                        "Resize" + reason,
                        "Pod resize " + reason + ": " + pending.get().getMessage());
            }
        } else if (condition(after, IN_PROGRESS).isEmpty() && !NodePod.isTerminal(after)) {
            Map<String, ResourceRequirements> old = resourcesOf(before);
            Map<String, ResourceRequirements> now = resourcesOf(after);
            if (condition(before, IN_PROGRESS).isPresent() || (old.keySet().equals(now.keySet()) && !old.equals(now))) {
                events.normal("ResizeCompleted", "Pod resize completed: " + Json.write(now));
            }
        }
    }

    private static Optional<PodCondition> condition(PodStatus status, String type) {
        return status.getConditions().stream()
                .filter(each -> type.equals(each.getType()))
                .findFirst();
    }

    private static Map<String, ResourceRequirements> resourcesOf(PodStatus status) {
        return Stream.concat(status.getInitContainerStatuses().stream(), status.getContainerStatuses().stream())
                .filter(container -> container.getResources() != null)
                .collect(toMap(ContainerStatus::getName, ContainerStatus::getResources));
    }
}
