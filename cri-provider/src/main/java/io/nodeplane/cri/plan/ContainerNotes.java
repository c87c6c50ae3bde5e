package io.nodeplane.cri.plan;

import static java.util.Objects.requireNonNullElseGet;

import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.nodeplane.agent.spec.PodContainer;
import java.time.Instant;
import java.util.Optional;

/**
 * What the agent knows of one container and the runtime does not. A restart loses it, at the cost of an early retry.
 *
 * @param setback why it could not be started
 * @param failedPulls how many pulls have failed in a row
 * @param inHook true from its creation until its postStart hook has returned
 * @param condemned the ID of an attempt that the agent stopped in order to replace it
 * @param applied the ID of an attempt, and the resources that it was last given
 */
public record ContainerNotes(
        Optional<StartFailure> setback, int failedPulls, boolean inHook, String condemned, Optional<Applied> applied) {
    public static final String PULL_FAILED = "ErrImagePull";
    public static final ContainerNotes NONE = new ContainerNotes(Optional.empty(), 0, false, "", Optional.empty());

    /** A failure to start. It is forgotten when the container's image changes, which {@code hash} shows. */
    public record StartFailure(String reason, String message, String hash, Instant time, Instant retry) {}

    record Applied(String id, ResourceRequirements resources) {}

    public ContainerNotes failed(StartFailure why) {
        boolean pull = why.reason().equals(PULL_FAILED);
        return new ContainerNotes(Optional.of(why), pull ? failedPulls + 1 : 0, false, condemned, applied);
    }

    public ContainerNotes starting(boolean hook) {
        return new ContainerNotes(Optional.empty(), 0, hook, condemned, applied);
    }

    public ContainerNotes condemn(String id) {
        return new ContainerNotes(setback, failedPulls, inHook, id, applied);
    }

    public ContainerNotes apply(String id, PodContainer podContainer) {
        var resources = requireNonNullElseGet(podContainer.spec().getResources(), ResourceRequirements::new);
        return new ContainerNotes(setback, failedPulls, inHook, condemned, Optional.of(new Applied(id, resources)));
    }
}
