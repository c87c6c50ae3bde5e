package io.nodeplane.agent.status;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ContainerStateWaiting;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import java.util.stream.Stream;

/** Why the agent cannot start a pod's containers. The pod waits, as a controller would replace a failed one for ever. */
public record PendingReason(String reason, String message) {
    private static final String BUG = "InternalError";

    public static PendingReason of(AdmissionFailure refusal) {
        return new PendingReason(refusal.reason(), String.valueOf(refusal.getMessage()));
    }

    public static PendingReason ofBug(String description) {
        return new PendingReason(BUG, "this node's agent failed unexpectedly: " + description);
    }

    public static PendingReason ofProvider(String failure) {
        return new PendingReason("ProviderFailed", failure);
    }

    public boolean isBug() {
        return reason.equals(BUG);
    }

    /** A copy of the status that shows this reason where {@code kubectl get} and {@code describe} look. */
    public PodStatus shownIn(PodStatus plain) {
        if (NodePod.isTerminal(plain)) {
            return plain;
        }
        PodStatus status = Json.copy(plain, PodStatus.class);
        status.setPhase(requireNonNullElse(plain.getPhase(), "Pending"));
        status.setReason(reason);
        status.setMessage(message);
        Stream.concat(status.getInitContainerStatuses().stream(), status.getContainerStatuses().stream())
                .map(ContainerStatus::getState)
                .filter(state -> state != null && state.getWaiting() != null)
                .forEach(state -> state.setWaiting(new ContainerStateWaiting(message, reason)));
        return status;
    }
}
