package io.nodeplane.agent.pod;

import io.nodeplane.agent.probe.Checks;
import java.time.InstantSource;
import io.nodeplane.agent.cri.ContainerRuntime;
import java.util.function.Supplier;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.LifecycleHandler;
import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.cri.Run;
import io.nodeplane.agent.cri.Sandbox;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.time.Times;
import io.nodeplane.agent.plan.PodView;
import io.nodeplane.agent.plan.Step;
import io.nodeplane.agent.probe.Target;
import io.nodeplane.agent.spec.Member;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;

/** Stops a pod's containers gracefully. */
record Stopper(ContainerRuntime runtime, Checks checks, Events recorder, Supplier<List<String>> hostIps, InstantSource clock) {
    /** A container gets this long after its signal, however much its hook has used. */
    private static final Duration LEAST_GRACE = Duration.ofSeconds(2);

    void halt(PodView view, List<Step.Halt> halts, Notebook notebook) throws IOException, InterruptedException {
        Job.all(halts.stream()
                .<Job.Work>map(halt -> () -> {
                    notebook.edit(
                            halt.member(), notes -> notes.condemn(halt.run().id()));
                    one(
                            view,
                            halt.member(),
                            halt.run().id(),
                            clock.instant().plus(halt.grace()),
                            "Container " + halt.member().name() + " " + halt.why());
                })
                .toList());
    }

    /** All hooks run at once. Sidecars get their signal after the others have exited, the last one first. */
    void everything(PodView view, Instant deadline) throws IOException, InterruptedException {
        List<Run> live = view.state().runs().stream().filter(Run::mayBeRunning).toList();
        List<String> sidecars =
                view.pod().members(Member.Role.SIDECAR).map(Member::name).toList();
        ToIntFunction<Run> turn = run -> sidecars.reversed().indexOf(run.name());
        Map<Run, CountDownLatch> stopped = live.stream().collect(toMap(run -> run, _ -> new CountDownLatch(1)));
        Job.all(live.stream()
                .<Job.Work>map(run -> () -> {
                    try {
                        Optional<Member> member = view.pod().member(run.name());
                        if (member.isPresent()) {
                            announce(view, member.get(), run.id(), deadline, "Stopping container " + run.name());
                        }
                        for (Map.Entry<Run, CountDownLatch> other : stopped.entrySet()) {
                            if (turn.applyAsInt(other.getKey()) < turn.applyAsInt(run)) {
                                var _ = other.getValue().await(until(deadline).toMillis(), TimeUnit.MILLISECONDS);
                            }
                        }
                        signal(run.id(), deadline);
                    } finally {
                        requireNonNull(stopped.get(run)).countDown();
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

    void one(PodView view, Member member, String id, Instant deadline, String message)
            throws IOException, InterruptedException {
        announce(view, member, id, deadline, message);
        signal(id, deadline);
    }

    Target target(PodView view, Container spec, String id) {
        return new Target(id, spec, view.address(hostIps.get()));
    }

    private void announce(PodView view, Member member, String id, Instant deadline, String message)
            throws InterruptedException {
        Events.About events = recorder.about(view.pod(), member);
        events.normal("Killing", message);
        LifecycleHandler hook = member.hooks().getPreStop();
        try {
            if (hook != null && until(deadline).isPositive()) {
                Job.within(
                        until(deadline),
                        () -> checks
                                .hook(
                                        hook,
                                        target(view, member.spec(), id),
                                        recorder.about(view.pod())));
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
