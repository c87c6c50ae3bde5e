package io.nodeplane.cri.worker;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.LifecycleHandler;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.time.Times;
import io.nodeplane.cri.plan.PodView;
import io.nodeplane.cri.plan.Step;
import io.nodeplane.cri.probe.HandlerRunner;
import io.nodeplane.cri.probe.ProbeTarget;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.ContainerRuntime;
import io.nodeplane.cri.runtime.Sandbox;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;

/** Stops a pod's containers gracefully. */
record ContainerStopper(
        ContainerRuntime runtime,
        HandlerRunner handlers,
        AgentEvents recorder,
        Supplier<List<String>> hostIps,
        InstantSource clock) {
    /** A container gets at least this long after its stop signal, however long its preStop hook took. */
    private static final Duration LEAST_GRACE = Duration.ofSeconds(2);

    void halt(PodView view, List<Step.ContainerStop> halts, ReasonCache reasonCache)
            throws IOException, InterruptedException {
        List<Job.Work> stops = new ArrayList<>();
        for (Step.ContainerStop halt : halts) {
            String message = "Container " + halt.podContainer().name() + " " + halt.why();
            stops.add(
                    () -> condemn(view, halt.podContainer(), halt.attempt().id(), halt.grace(), message, reasonCache));
        }
        Job.all(stops);
    }

    /** All hooks run at once. Sidecars get their signal after the others have exited, the last one first. */
    void stopAll(PodView view, Instant deadline) throws IOException, InterruptedException {
        List<ContainerAttempt> live = view.state().attempts().stream()
                .filter(ContainerAttempt::mayBeRunning)
                .toList();
        List<String> sidecars = view.pod()
                .containers(PodContainer.Role.SIDECAR)
                .map(PodContainer::name)
                .toList();
        ToIntFunction<ContainerAttempt> turn = attempt -> sidecars.reversed().indexOf(attempt.name());
        Map<ContainerAttempt, CountDownLatch> stopped =
                live.stream().collect(toMap(attempt -> attempt, _ -> new CountDownLatch(1)));
        Job.all(live.stream()
                .<Job.Work>map(attempt -> () -> {
                    try {
                        Optional<PodContainer> podContainer = view.pod().container(attempt.name());
                        if (podContainer.isPresent()) {
                            String message = "Stopping container " + attempt.name();
                            announce(view, podContainer.get(), attempt.id(), deadline, message);
                        }
                        for (Map.Entry<ContainerAttempt, CountDownLatch> other : stopped.entrySet()) {
                            if (turn.applyAsInt(other.getKey()) < turn.applyAsInt(attempt)) {
                                var _ = other.getValue().await(until(deadline).toMillis(), TimeUnit.MILLISECONDS);
                            }
                        }
                        signal(attempt.id(), deadline);
                    } finally {
                        requireNonNull(stopped.get(attempt)).countDown();
                    }
                })
                .toList());
        // A sandbox that died by itself still holds its address.
        for (Sandbox sandbox : view.state().sandboxes()) {
            try {
                runtime.stopSandbox(sandbox.id());
            } catch (IOException e) {
                recorder.about(view.pod()).warning("FailedKillPod", "error killing pod: " + Failures.describe(e));
                throw e;
            }
        }
    }

    /** Stops an attempt, and notes that it was the agent that ended it. */
    void condemn(
            PodView view, PodContainer podContainer, String id, Duration grace, String message, ReasonCache reasonCache)
            throws IOException, InterruptedException {
        reasonCache.edit(podContainer, notes -> notes.condemn(id));
        Instant deadline = clock.instant().plus(grace);
        announce(view, podContainer, id, deadline, message);
        signal(id, deadline);
    }

    ProbeTarget target(PodView view, Container spec, String id) {
        return new ProbeTarget(id, spec, view.address(hostIps.get()));
    }

    private void announce(PodView view, PodContainer podContainer, String id, Instant deadline, String message)
            throws InterruptedException {
        AgentEvents.About events = recorder.about(view.pod(), podContainer);
        events.normal("Killing", message);
        LifecycleHandler hook = podContainer.hooks().getPreStop();
        try {
            if (hook != null && until(deadline).isPositive()) {
                Job.within(
                        until(deadline),
                        () -> handlers.hook(hook, target(view, podContainer.spec(), id), recorder.about(view.pod())));
            }
        } catch (IOException e) {
            events.warning("FailedPreStopHook", "PreStopHook failed: " + Failures.describe(e));
        }
    }

    private void signal(String id, Instant deadline) throws IOException, InterruptedException {
        runtime.stop(id, Times.max(until(deadline), LEAST_GRACE));
    }

    private Duration until(Instant deadline) {
        return Duration.between(clock.instant(), deadline);
    }
}
