package io.nodeplane.cri.plan;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.agent.time.Times;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.Labels;
import io.nodeplane.cri.runtime.PodState;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that is known of one container.
 *
 * @param attempts the newest first, and only those that were started
 * @param reported its last status, which after a restart of the agent is the API's
 */
public record ContainerView(
        PodContainer podContainer,
        List<ContainerAttempt> attempts,
        ProbeResults verdicts,
        ContainerNotes notes,
        Optional<ContainerStatus> reported) {
    /** The sandbox ID of an attempt that is known only from the status. */
    static final String FORGOTTEN = "";

    private static final Duration LONG_RUN = Duration.ofMinutes(10);
    private static final int KILLED = 137;

    static ContainerView of(
            PodContainer podContainer,
            PodState state,
            Map<String, ProbeResults> verdicts,
            ContainerNotes notes,
            PodStatus last) {
        Optional<ContainerStatus> reported = NodePod.statusOf(podContainer.name(), last);
        List<ContainerAttempt> attempts = new ArrayList<>(state.attemptsOf(podContainer.name()).stream()
                .filter(attempt -> !attempt.neverStarted())
                .toList());
        reported.flatMap(ContainerView::remembered)
                .filter(lost -> attempts.stream()
                        .noneMatch(attempt -> attempt.number() >= lost.number()
                                || attempt.id().equals(lost.id())
                                || attempt.mayBeRunning()))
                .ifPresent(attempts::addFirst);
        ProbeResults results = attempts.isEmpty()
                ? ProbeResults.NONE
                : verdicts.getOrDefault(attempts.getFirst().id(), ProbeResults.NONE);
        return new ContainerView(podContainer, attempts, results, notes, reported);
    }

    Optional<ContainerAttempt> latest() {
        return attempts.stream().findFirst();
    }

    /** False if the container has never run. */
    boolean latestIs(Predicate<ContainerAttempt> test) {
        return latest().filter(test).isPresent();
    }

    boolean hasSucceeded() {
        return latestIs(ContainerAttempt::succeeded);
    }

    public Optional<ContainerAttempt> running() {
        return latest().filter(ContainerAttempt::isRunning);
    }

    /**
     * Until a probe has a result, the last status counts, so that a restart of the agent makes no container unready.
     */
    public boolean hasStarted() {
        return running().isPresent()
                && !notes.inHook()
                && (podContainer.spec().getStartupProbe() == null
                        || verdicts.started().orElse(claims(ContainerStatus::getStarted)));
    }

    boolean isReady() {
        return hasStarted()
                && (podContainer.spec().getReadinessProbe() == null
                        || verdicts.ready().orElse(claims(ContainerStatus::getReady)));
    }

    /** The resources that the running container has. */
    ResourceRequirements resources() {
        return notes.applied()
                .filter(applied -> isLatest(applied.id()))
                .map(ContainerNotes.Applied::resources)
                .or(() -> reportedOfLatest().map(ContainerStatus::getResources))
                .or(() -> Optional.ofNullable(podContainer.spec().getResources()))
                .orElseGet(ResourceRequirements::new);
    }

    /** Which of CPU and memory differ between the pod's spec and the running container. */
    List<String> resized() {
        return running().isEmpty()
                ? List.of()
                : Stream.of(ResourceList.CPU, ResourceList.MEMORY)
                        .filter(resource -> podContainer.resources().differsIn(resource, Resources.of(resources())))
                        .toList();
    }

    /** Whether the container restarts after this attempt has exited. */
    boolean restartsAfter(ContainerAttempt attempt, String podPolicy) {
        if (podContainer.hasRuleToRestartAfter(attempt.exit().code())) {
            return true;
        }
        String policy = podContainer.restartPolicyOr(podPolicy);
        boolean failed = !attempt.succeeded() || notes.condemned().equals(attempt.id());
        return switch (podContainer.role()) {
            case SIDECAR -> true;
            case EPHEMERAL -> false;
            case INIT -> failed && !policy.equals("Never");
            case MAIN ->
                policy.equals("Always")
                        || (failed && policy.equals("OnFailure"))
                        || (notes.condemned().equals(attempt.id()) && isOutdated(attempt));
        };
    }

    boolean isOutdated(ContainerAttempt attempt) {
        return !attempt.annotation(Labels.HASH).isEmpty()
                && !attempt.annotation(Labels.HASH).equals(podContainer.hash());
    }

    /** How many short-lived attempts came before the latest. A long-lived attempt or a new image resets the count. */
    int crashes() {
        Predicate<ContainerAttempt> shortLived = attempt -> attempt.started().equals(Instant.EPOCH)
                || attempt.started().plus(LONG_RUN).isAfter(attempt.exit().time());
        return latest().filter(attempt -> !isOutdated(attempt) && shortLived.test(attempt))
                .map(attempt -> attempt.annotation(Labels.CRASHES))
                .filter(count -> count.matches("\\d{1,6}"))
                .map(Integer::parseInt)
                .orElse(0);
    }

    Instant endOfBackOff() {
        return latest().map(attempt -> attempt.exit().time().plus(Steps.CONTAINER_BACKOFF.after(crashes())))
                .orElse(Instant.EPOCH);
    }

    Optional<ContainerNotes.StartFailure> setback() {
        return notes.setback().filter(setback -> setback.hash().equals(podContainer.hash()));
    }

    /** The container ID without its runtime prefix, such as {@code containerd://}. */
    public static String bareId(@Nullable String containerId) {
        return containerId == null ? "" : containerId.substring(containerId.lastIndexOf('/') + 1);
    }

    private boolean claims(Function<ContainerStatus, @Nullable Boolean> field) {
        return reportedOfLatest()
                .filter(status -> Boolean.TRUE.equals(field.apply(status)))
                .isPresent();
    }

    private Optional<ContainerStatus> reportedOfLatest() {
        return reported.filter(status -> isLatest(bareId(status.getContainerID())));
    }

    private boolean isLatest(String id) {
        return latestIs(attempt -> attempt.id().equals(id));
    }

    /**
     * Rebuilds an attempt from the status. A container that someone else removed must not start as if it had never run.
     */
    private static Optional<ContainerAttempt> remembered(ContainerStatus status) {
        if (bareId(status.getContainerID()).isEmpty() || status.getState() == null) {
            return Optional.empty();
        }
        ContainerState state = status.getState().getWaiting() != null && status.getLastState() != null
                ? status.getLastState()
                : status.getState();
        ContainerStateTerminated end = state.getTerminated();
        if (end == null && state.getRunning() == null) {
            return Optional.empty();
        }
        ContainerAttempt.Exit exit = end == null
                ? vanished()
                : new ContainerAttempt.Exit(
                        Times.parse(end.getFinishedAt()),
                        end.getExitCode(),
                        requireNonNullElse(end.getReason(), ""),
                        requireNonNullElse(end.getMessage(), ""));
        return Optional.of(new ContainerAttempt(
                bareId(status.getContainerID()),
                FORGOTTEN,
                status.getName(),
                status.getRestartCount(),
                Cri.ContainerState.EXITED,
                Times.parse(end == null ? state.getRunning().getStartedAt() : end.getStartedAt()),
                exit,
                status.getImage(),
                requireNonNullElse(status.getImageID(), ""),
                Map.of(),
                ContainerAttempt.Setup.UNKNOWN));
    }

    static ContainerAttempt.Exit vanished() {
        return new ContainerAttempt.Exit(
                Instant.EPOCH,
                KILLED,
                "ContainerStatusUnknown",
                "The container could not be located when the pod was terminated");
    }
}
