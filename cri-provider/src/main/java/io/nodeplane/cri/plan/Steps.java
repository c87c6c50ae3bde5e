package io.nodeplane.cri.plan;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Probe;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.PodState;
import io.nodeplane.cri.runtime.Sandbox;
import io.nodeplane.kube.retry.Backoff;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Chooses a pod's next step. The worker carries it out, looks again, and asks again. */
public final class Steps {
    /** The kubelet's back-off, for a container that keeps crashing and for an image that cannot be pulled. */
    public static final Backoff CONTAINER_BACKOFF = new Backoff(Duration.ofSeconds(10), Duration.ofMinutes(5));

    private static final int RUNS_KEPT = 2;

    /** A sandbox that is unusable from its start is replaced no sooner than this. */
    private static final Duration LEAST_SANDBOX_LIFE = Duration.ofSeconds(5);

    private Steps() {}

    /**
     * {@code mayStart} means that the pod's volumes and network are ready. Without it, containers are only stopped or
     * removed.
     */
    public static Step next(PodView view, boolean mayStart) {
        List<Step.ContainerStop> halts = view.containers().stream()
                .flatMap(container -> halt(container, view.pod()).stream())
                .toList();
        if (!halts.isEmpty()) {
            return new Step.Stop(halts);
        }
        // Containers that never started hold the names that the next attempts need. Other pruning comes last, so that
        // its failure stalls nothing.
        List<ContainerAttempt> unborn = view.state().attempts().stream()
                .filter(ContainerAttempt::neverStarted)
                .toList();
        if (!unborn.isEmpty()) {
            return new Step.Prune(unborn, List.of());
        }
        Step forward = mayStart ? forward(view) : new Step.Wait(Optional.empty());
        return forward instanceof Step.Wait ? prune(view.state()).orElse(forward) : forward;
    }

    /** Whether the pod lacks its sandbox or a container, even if a back-off delays the start. */
    public static boolean needsAStart(PodView view) {
        return view.sandbox().isEmpty() || !wanted(view).isEmpty();
    }

    private static Step forward(PodView view) {
        Optional<Sandbox> sandbox = view.sandbox();
        if (sandbox.isEmpty()) {
            Optional<Sandbox> old = view.state().sandboxes().stream().findFirst();
            Optional<Instant> pause = old.map(last -> last.created().plus(LEAST_SANDBOX_LIFE))
                    .filter(end ->
                            end.isAfter(view.now()) && !end.isAfter(view.now().plus(LEAST_SANDBOX_LIFE)));
            return pause.isPresent()
                    ? new Step.Wait(pause)
                    : new Step.NewSandbox(old.map(last -> last.attempt() + 1).orElse(0));
        }
        List<ContainerView> wanted = wanted(view);
        for (ContainerView container : wanted) {
            if (!dueAt(container, view).isAfter(view.now())) {
                Optional<ContainerAttempt> before = container.latest();
                boolean crashed =
                        container.latestIs(attempt -> !container.isOutdated(attempt)) && view.ranHere(container);
                return new Step.Start(
                        sandbox.get(),
                        container.podContainer(),
                        before.map(attempt -> attempt.number() + 1).orElse(0),
                        crashed ? container.crashes() + 1 : 0);
            }
        }
        List<ContainerView> resized = view.containers().stream()
                .filter(container -> !container.resized().isEmpty())
                .toList();
        return resized.isEmpty()
                ? new Step.Wait(
                        wanted.stream().map(container -> dueAt(container, view)).min(Comparator.naturalOrder()))
                : new Step.Resize(resized);
    }

    /** The containers that should be running and are not. */
    static List<ContainerView> wanted(PodView view) {
        Optional<ContainerView> blocker = view.blocker();
        int reached = blocker.map(view.containers()::indexOf).orElse(Integer.MAX_VALUE);
        return IntStream.range(0, view.containers().size())
                .filter(i -> switch (view.containers().get(i).podContainer().role()) {
                    case INIT -> i == reached;
                    case SIDECAR, MAIN ->
                        i <= reached && !view.isDone(view.containers().get(i));
                    case EPHEMERAL -> view.containers().get(i).latest().isEmpty();
                })
                .mapToObj(view.containers()::get)
                .filter(container -> container.latest().stream().allMatch(ContainerAttempt::hasExited))
                .toList();
    }

    /** An init container that runs again for a new sandbox has not crashed. */
    static Instant endOfBackOff(ContainerView container, PodView view) {
        return view.ranHere(container) ? container.endOfBackOff() : Instant.EPOCH;
    }

    private static Instant dueAt(ContainerView container, PodView view) {
        return Collections.max(List.of(
                endOfBackOff(container, view),
                container.setback().map(ContainerNotes.StartFailure::retry).orElse(Instant.EPOCH)));
    }

    private static Optional<Step.ContainerStop> halt(ContainerView container, NodePod pod) {
        Optional<ContainerAttempt> live = container.latest().filter(ContainerAttempt::mayBeRunning);
        if (live.isEmpty()) {
            return Optional.empty();
        }
        ContainerAttempt attempt = live.get();
        PodContainer podContainer = container.podContainer();
        Function<String, Optional<Step.ContainerStop>> because =
                why -> Optional.of(new Step.ContainerStop(podContainer, attempt, pod.grace(), why));
        if (!attempt.isRunning()) {
            return because.apply("is in an unknown state, will be restarted");
        }
        if (container.isOutdated(attempt) && podContainer.serves()) {
            return because.apply("definition changed, will be restarted");
        }
        if (container.verdicts().live().equals(Optional.of(false))) {
            return Optional.of(
                    failedProbe(podContainer, attempt, pod, podContainer.spec().getLivenessProbe(), "liveness"));
        }
        if (container.verdicts().started().equals(Optional.of(false))) {
            return Optional.of(
                    failedProbe(podContainer, attempt, pod, podContainer.spec().getStartupProbe(), "startup"));
        }
        boolean needsRestart = podContainer.spec().getResizePolicy().stream()
                .anyMatch(policy -> "RestartContainer".equals(policy.getRestartPolicy())
                        && container.resized().contains(policy.getResourceName()));
        return needsRestart ? because.apply("resize requires restart") : Optional.empty();
    }

    private static Step.ContainerStop failedProbe(
            PodContainer podContainer, ContainerAttempt attempt, NodePod pod, Probe probe, String kind) {
        Long own = probe.getTerminationGracePeriodSeconds();
        boolean restarts = !podContainer
                .restartPolicyOr(requireNonNullElse(pod.spec().getRestartPolicy(), "Always"))
                .equals("Never");
        return new Step.ContainerStop(
                podContainer,
                attempt,
                own == null ? pod.grace() : Duration.ofSeconds(Math.min(own, Integer.MAX_VALUE)),
                "failed " + kind + " probe" + (restarts ? ", will be restarted" : ""));
    }

    private static Optional<Step> prune(PodState state) {
        List<ContainerAttempt> attempts = state.attempts().stream()
                .filter(attempt ->
                        attempt.hasExited() && state.attemptsOf(attempt.name()).indexOf(attempt) >= RUNS_KEPT)
                .toList();
        List<Sandbox> sandboxes = state.sandboxes().stream()
                .skip(1)
                .filter(old -> !old.ready()
                        && state.attempts().stream()
                                .noneMatch(attempt -> attempt.sandboxId().equals(old.id())))
                .toList();
        return attempts.isEmpty() && sandboxes.isEmpty()
                ? Optional.empty()
                : Optional.of(new Step.Prune(attempts, sandboxes));
    }
}
