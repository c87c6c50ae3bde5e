package io.nodeplane.cri.plan;

import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateRunning;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStateWaiting;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.ContainerUser;
import io.fabric8.kubernetes.api.model.LinuxContainerUser;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.fabric8.kubernetes.api.model.VolumeMountStatus;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.time.Times;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.document.GoDuration;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Describes containers as the API does.
 *
 * @param over whether the pod has ended, so that nothing in it is waiting any more
 */
record ContainerStatuses(PodView view, String runtimeName, boolean over) {
    /** How long a failed pull shows its own error before the status changes to the back-off. */
    static final Duration PULL_ERROR_SHOWN = Duration.ofSeconds(5);

    List<ContainerStatus> of(Predicate<PodContainer> which) {
        return view.containers().stream()
                .filter(container -> which.test(container.podContainer()))
                .map(this::of)
                .toList();
    }

    private ContainerStatus of(ContainerView container) {
        PodContainer podContainer = container.podContainer();
        Optional<ContainerAttempt> latest = container.latest();
        ContainerStatus status = new ContainerStatus();
        status.setName(podContainer.name());
        status.setImage(
                latest.map(ContainerAttempt::image).orElse(podContainer.spec().getImage()));
        status.setImageID(latest.map(ContainerAttempt::imageRef).orElse(""));
        status.setContainerID(latest.map(this::idOf).orElse(null));
        status.setRestartCount(latest.map(ContainerAttempt::number).orElse(0));
        status.setStarted(container.hasStarted());
        status.setReady(
                podContainer.is(PodContainer.Role.INIT)
                        ? container.hasSucceeded()
                        : podContainer.serves() && container.isReady());
        Optional<ContainerStateWaiting> waiting = over ? neverReached(container) : waiting(container);
        if (waiting.isPresent()) {
            status.setState(new ContainerState(null, null, waiting.get()));
            status.setLastState(latest.filter(ContainerAttempt::hasExited)
                    .map(this::stateOf)
                    .orElseGet(() -> earlier(container)));
        } else {
            status.setState(latest.map(this::stateOf)
                    .orElseGet(() -> terminated(null, Instant.EPOCH, ContainerView.vanished())));
            status.setLastState(earlier(container));
        }
        if (!podContainer.is(PodContainer.Role.EPHEMERAL)) {
            status.setResources(latest.isPresent() ? container.resources() : null);
            status.setAllocatedResources(
                    podContainer.spec().getResources() == null
                            ? Map.of()
                            : podContainer.spec().getResources().getRequests());
        }
        status.setVolumeMounts(podContainer.spec().getVolumeMounts().stream()
                .map(mount -> mount(mount, latest))
                .toList());
        latest.flatMap(attempt -> attempt.setup().user())
                .map(ContainerStatuses::user)
                .ifPresent(status::setUser);
        return status;
    }

    /**
     * A container that an init container kept from starting has not failed, so a Job's failure policy must find no exit
     * code.
     */
    private Optional<ContainerStateWaiting> neverReached(ContainerView container) {
        return container.latest().isEmpty() && view.blocker().isPresent()
                ? waiting("PodInitializing", null)
                : Optional.empty();
    }

    private Optional<ContainerStateWaiting> waiting(ContainerView container) {
        PodContainer podContainer = container.podContainer();
        boolean hasInit = view.containers().getFirst().podContainer().isInitOrSidecar();
        Optional<ContainerStateWaiting> creating = waiting(
                hasInit && !podContainer.is(PodContainer.Role.EPHEMERAL) ? "PodInitializing" : "ContainerCreating",
                null);
        if (container.running().isPresent()) {
            return container.notes().inHook() ? creating : Optional.empty();
        }
        Optional<ContainerNotes.StartFailure> setback = container.setback().filter(_ -> !view.isDone(container));
        Instant backOff = Steps.endOfBackOff(container, view);
        if (!view.pod().isDeleted()
                && backOff.isAfter(view.now())
                && Steps.wanted(view).contains(container)) {
            GoDuration delay = new GoDuration(Steps.CONTAINER_BACKOFF.after(container.crashes()));
            return waiting(
                    "CrashLoopBackOff",
                    "back-off %s restarting failed container=%s pod=%s"
                            .formatted(delay, podContainer.name(), view.pod().describe()));
        }
        if (setback.isPresent()) {
            ContainerNotes.StartFailure why = setback.get();
            return why.reason().equals(ContainerNotes.PULL_FAILED)
                            && !why.time().plus(PULL_ERROR_SHOWN).isAfter(view.now())
                    ? waiting(
                            "ImagePullBackOff",
                            "Back-off pulling image \"" + podContainer.spec().getImage() + "\": ErrImagePull: "
                                    + why.message())
                    : waiting(why.reason(), why.message());
        }
        String policy = podContainer.restartPolicyOr(view.policy());
        // The API treats such an exit as final, and would refuse every status in which the container runs again.
        boolean looksFinal = podContainer.is(PodContainer.Role.MAIN)
                && !view.isDone(container)
                && container.latestIs(
                        attempt -> attempt.id().equals(container.notes().condemned()))
                && (policy.equals("Never") || (policy.equals("OnFailure") && container.hasSucceeded()));
        return container.latest().isEmpty() || looksFinal ? creating : Optional.empty();
    }

    private static Optional<ContainerStateWaiting> waiting(String reason, @Nullable String message) {
        return Optional.of(new ContainerStateWaiting(message, reason));
    }

    /** The state of the attempt before the latest, from the runtime or else from the last status. */
    private ContainerState earlier(ContainerView container) {
        if (container.attempts().size() > 1) {
            return stateOf(container.attempts().get(1));
        }
        String latest = container.latest().map(this::idOf).orElse("");
        return container.reported().stream()
                .flatMap(status -> Stream.of(status.getState(), status.getLastState()))
                .filter(state -> state != null
                        && state.getTerminated() != null
                        && state.getTerminated().getContainerID() != null
                        && !latest.equals(state.getTerminated().getContainerID()))
                .findFirst()
                .orElseGet(ContainerState::new);
    }

    private ContainerState stateOf(ContainerAttempt attempt) {
        return attempt.hasExited()
                ? terminated(idOf(attempt), attempt.started(), attempt.exit())
                : new ContainerState(new ContainerStateRunning(stamp(attempt.started())), null, null);
    }

    private static ContainerState terminated(@Nullable String id, Instant started, ContainerAttempt.Exit exit) {
        ContainerStateTerminated end = new ContainerStateTerminated();
        end.setContainerID(id);
        end.setExitCode(exit.code());
        end.setReason(exit.reason().isEmpty() ? null : exit.reason());
        end.setMessage(exit.message().isEmpty() ? null : exit.message());
        end.setStartedAt(stamp(started));
        end.setFinishedAt(stamp(exit.time()));
        return new ContainerState(null, end, null);
    }

    private static ContainerUser user(Cri.ContainerUser.Linux user) {
        return new ContainerUser(
                new LinuxContainerUser(user.getGid(), user.getSupplementalGroupsList(), user.getUid()));
    }

    private static VolumeMountStatus mount(VolumeMount mount, Optional<ContainerAttempt> latest) {
        VolumeMountStatus status = new VolumeMountStatus();
        status.setName(mount.getName());
        status.setMountPath(mount.getMountPath());
        if (Boolean.TRUE.equals(mount.getReadOnly())) {
            status.setReadOnly(true);
            boolean recursive = "Enabled".equals(mount.getRecursiveReadOnly())
                    || latest.filter(attempt ->
                                    attempt.setup().recursivelyReadOnly().contains(mount.getMountPath()))
                            .isPresent();
            status.setRecursiveReadOnly(recursive ? "Enabled" : "Disabled");
        }
        return status;
    }

    private static @Nullable String stamp(Instant time) {
        return time.equals(Instant.EPOCH) ? null : Times.stamp(time);
    }

    private String idOf(ContainerAttempt attempt) {
        return runtimeName + "://" + attempt.id();
    }
}
