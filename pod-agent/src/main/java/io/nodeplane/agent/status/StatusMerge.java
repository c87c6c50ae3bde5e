package io.nodeplane.agent.status;

import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.time.Times;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Lays our status over the API's, in which others own some fields and conditions. */
public final class StatusMerge {
    /** The conditions that are ours to remove. */
    private static final Set<String> RESIZE_CONDITIONS = Set.of("PodResizePending", "PodResizeInProgress");

    private StatusMerge() {}

    public static PodStatus over(PodStatus theirs, PodStatus ours, Instant now) {
        if (NodePod.isTerminal(theirs) && !ours.getPhase().equals(theirs.getPhase())) {
            return theirs; // A terminal phase never changes.
        }
        PodStatus merged = Json.copy(theirs, PodStatus.class);
        merged.setPhase(ours.getPhase());
        merged.setReason(ours.getReason());
        merged.setMessage(ours.getMessage());
        merged.setStartTime(theirs.getStartTime() != null ? theirs.getStartTime() : ours.getStartTime());
        merged.setQosClass(theirs.getQosClass() != null ? theirs.getQosClass() : ours.getQosClass());
        // The API server drops these unless the feature is on there.
        merged.setObservedGeneration(ours.getObservedGeneration());
        merged.setHostIP(ours.getHostIP());
        merged.setHostIPs(ours.getHostIPs());
        merged.setPodIP(ours.getPodIP());
        merged.setPodIPs(ours.getPodIPs());
        merged.setInitContainerStatuses(ours.getInitContainerStatuses());
        merged.setContainerStatuses(ours.getContainerStatuses());
        merged.setEphemeralContainerStatuses(ours.getEphemeralContainerStatuses());
        Map<String, PodCondition> byType = new LinkedHashMap<>();
        ours.getConditions()
                .forEach(condition -> byType.put(condition.getType(), Json.copy(condition, PodCondition.class)));
        for (PodCondition old : theirs.getConditions()) {
            PodCondition own = byType.get(old.getType());
            if (own == null && !RESIZE_CONDITIONS.contains(old.getType())) {
                byType.put(old.getType(), old);
            } else if (own != null && own.getStatus().equals(old.getStatus())) {
                own.setLastTransitionTime(old.getLastTransitionTime());
            } else if (own != null
                    && Times.parse(own.getLastTransitionTime()).isBefore(Times.parse(old.getLastTransitionTime()))) {
                own.setLastTransitionTime(Times.stamp(now)); // The node controller changed it during an outage.
            }
        }
        merged.setConditions(List.copyOf(byType.values()));
        return merged;
    }
}
