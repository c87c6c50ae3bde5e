package io.nodeplane.agent.status;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.time.Times;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.stream.Stream;

/** A pod that has neither started nor gone for longer than is usual. */
public record StuckPod(String pod, String state, String remedy) {
    private static final Duration USUAL_START = Duration.ofMinutes(5);
    private static final Duration USUAL_END = Duration.ofMinutes(1);

    public static Optional<StuckPod> of(Pod pod, Instant now) {
        ObjectMeta metadata = pod.getMetadata();
        String name = metadata.getNamespace() + "/" + metadata.getName();
        String describe =
                "see its Events in kubectl -n " + metadata.getNamespace() + " describe pod " + metadata.getName();
        if (metadata.getDeletionTimestamp() != null) {
            return Optional.of(
                            metadata.getFinalizers().isEmpty()
                                    ? new StuckPod(name, "is still there a minute after its grace period", describe)
                                    : new StuckPod(
                                            name,
                                            "is kept by the finalizers " + String.join(", ", metadata.getFinalizers()),
                                            "check the controllers that own them"))
                    .filter(_ -> Times.parse(metadata.getDeletionTimestamp())
                            .plus(USUAL_END)
                            .isBefore(now));
        }
        PodStatus status = requireNonNullElseGet(pod.getStatus(), PodStatus::new);
        String since = requireNonNullElse(
                status.getStartTime(), requireNonNullElse(metadata.getCreationTimestamp(), Times.stamp(now)));
        if (!"Pending".equals(status.getPhase())
                || Times.parse(since).plus(USUAL_START).isAfter(now)) {
            return Optional.empty();
        }
        String reason = Stream.concat(
                        Stream.ofNullable(status.getMessage()),
                        Stream.concat(
                                        status.getInitContainerStatuses().stream(),
                                        status.getContainerStatuses().stream())
                                .flatMap(container -> Stream.ofNullable(container.getState()))
                                .flatMap(state -> Stream.ofNullable(state.getWaiting()))
                                .flatMap(waiting -> Stream.ofNullable(waiting.getReason())))
                .findFirst()
                .map(why -> ": " + why)
                .orElse("");
        return Optional.of(new StuckPod(name, "has been Pending for over five minutes" + reason, describe));
    }

    @Override
    public String toString() {
        return "the pod " + pod + " " + state;
    }
}
