package io.nodeplane.agent.plan;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.nodeplane.agent.cri.Labels;
import io.nodeplane.agent.cri.PodState;
import io.nodeplane.agent.cri.Run;
import io.nodeplane.agent.time.Times;
import io.nodeplane.agent.proto.Cri;
import io.nodeplane.agent.resource.Amounts;
import io.nodeplane.agent.spec.Member;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Resources;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that is known of one container.
 *
 * @param runs the newest first, and only those that were started
 * @param reported its last status, which after a restart of the agent is the API's
 */
public record ContainerView(
        Member member, List<Run> runs, Verdicts verdicts, Notes notes, Optional<ContainerStatus> reported) {
    /** The sandbox ID of a run that only the status remembers. */
    static final String FORGOTTEN = "";

    private static final Duration LONG_RUN = Duration.ofMinutes(10);
    private static final int KILLED = 137;

    static ContainerView of(
            Member member, PodState state, Map<String, Verdicts> verdicts, Notes notes, PodStatus last) {
        Optional<ContainerStatus> reported = NodePod.statusOf(member.name(), last);
        List<Run> runs = new ArrayList<>(state.runsOf(member.name()).stream()
                .filter(run -> !run.neverStarted())
                .toList());
        reported.flatMap(ContainerView::remembered)
                .filter(lost -> runs.stream()
                        .noneMatch(run ->
                                run.attempt() >= lost.attempt() || run.id().equals(lost.id()) || run.mayBeRunning()))
                .ifPresent(runs::addFirst);
        return new ContainerView(
                member,
                runs,
                runs.isEmpty()
                        ? Verdicts.NONE
                        : verdicts.getOrDefault(runs.getFirst().id(), Verdicts.NONE),
                notes,
                reported);
    }

    Optional<Run> latest() {
        return runs.stream().findFirst();
    }

    public Optional<Run> running() {
        return latest().filter(Run::isRunning);
    }

    /** Until a probe has a verdict, the last status counts, so that a restart of the agent turns nothing unready. */
    public boolean hasStarted() {
        return running().isPresent()
                && !notes.inHook()
                && (member.spec().getStartupProbe() == null
                        || verdicts.started().orElse(claims(ContainerStatus::getStarted)));
    }

    boolean isReady() {
        return hasStarted()
                && (member.spec().getReadinessProbe() == null
                        || verdicts.ready().orElse(claims(ContainerStatus::getReady)));
    }

    /** The resources that the running container has. */
    ResourceRequirements resources() {
        return notes.applied()
                .filter(applied -> isLatest(applied.id()))
                .map(Notes.Applied::resources)
                .or(() -> reportedOfLatest().map(ContainerStatus::getResources))
                .or(() -> Optional.ofNullable(member.spec().getResources()))
                .orElseGet(ResourceRequirements::new);
    }

    /** Of CPU and memory, those that the running container lacks the pod's numbers for. */
    List<String> resized() {
        return running().isEmpty()
                ? List.of()
                : Stream.of(Amounts.CPU, Amounts.MEMORY)
                        .filter(resource -> member.resources().differsIn(resource, Resources.of(resources())))
                        .toList();
    }

    /** Whether a run that has exited is to be followed by another. */
    boolean restartsAfter(Run run, String policy) {
        boolean failed = !run.succeeded() || notes.condemned().equals(run.id());
        return switch (member.role()) {
            case SIDECAR -> true;
            case EPHEMERAL -> false;
            case INIT -> failed && !policy.equals("Never");
            case MAIN ->
                policy.equals("Always")
                        || (failed && policy.equals("OnFailure"))
                        || (notes.condemned().equals(run.id()) && isOutdated(run));
        };
    }

    boolean isOutdated(Run run) {
        return !run.annotation(Labels.HASH).isEmpty()
                && !run.annotation(Labels.HASH).equals(member.hash());
    }

    /** How many short runs came before the latest. A long run or a new image starts the count again. */
    int crashes() {
        return latest().filter(run -> !isOutdated(run)
                        && (run.started().equals(Instant.EPOCH)
                                || run.started()
                                        .plus(LONG_RUN)
                                        .isAfter(run.exit().time())))
                .map(run -> run.annotation(Labels.CRASHES))
                .filter(count -> count.matches("\\d{1,6}"))
                .map(Integer::parseInt)
                .orElse(0);
    }

    Instant endOfBackOff() {
        return latest().map(run -> run.exit().time().plus(Steps.CONTAINER_BACKOFF.after(crashes())))
                .orElse(Instant.EPOCH);
    }

    Optional<Notes.Setback> setback() {
        return notes.setback().filter(setback -> setback.hash().equals(member.hash()));
    }

    /** Without the runtime's name in front. */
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
        return latest().filter(run -> run.id().equals(id)).isPresent();
    }

    /** A container that was removed behind our back must not start again as if it had never run. */
    private static Optional<Run> remembered(ContainerStatus status) {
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
        Run.Exit exit = end == null
                ? vanished()
                : new Run.Exit(
                        Times.parse(end.getFinishedAt()),
                        end.getExitCode(),
                        requireNonNullElse(end.getReason(), ""),
                        requireNonNullElse(end.getMessage(), ""));
        return Optional.of(new Run(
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
                ""));
    }

    static Run.Exit vanished() {
        return new Run.Exit(
                Instant.EPOCH,
                KILLED,
                "ContainerStatusUnknown",
                "The container could not be located when the pod was terminated");
    }
}
