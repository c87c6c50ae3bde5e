package io.nodeplane.cri.plan;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.TestPods;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.Labels;
import io.nodeplane.cri.runtime.PodState;
import io.nodeplane.cri.runtime.Sandbox;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A pod in a runtime that a test steers by hand. */
final class Story {
    private final NodePod pod;
    private final List<Sandbox> sandboxes = new ArrayList<>();
    private final List<ContainerAttempt> attempts = new ArrayList<>();
    final Map<String, ProbeResults> verdicts = new HashMap<>();
    final Map<String, ContainerNotes> notes = new HashMap<>();
    PodStatus last = new PodStatus();
    Instant now = Instant.parse("2026-01-01T00:00:00Z");

    Story(String spec) {
        pod = TestPods.pod(spec);
    }

    PodView view() {
        return PodView.of(pod, new PodState(sandboxes, attempts), verdicts, notes, last, now);
    }

    /** Carries out steps until there is none, and names them. */
    List<String> settle() {
        List<String> done = new ArrayList<>();
        while (!view().isFinished()) {
            switch (Steps.next(view(), true)) {
                case Step.Wait _, Step.Resize _ -> {
                    return done;
                }
                case Step.NewSandbox(int attempt) -> {
                    attempts.stream()
                            .filter(ContainerAttempt::isRunning)
                            .toList()
                            .forEach(running -> exit(running.name(), 137));
                    sandboxes.add(new Sandbox("sandbox-" + attempt, attempt, true, now, List.of("10.0.0.1")));
                    done.add("sandbox");
                }
                case Step.Start(Sandbox sandbox, PodContainer podContainer, int attempt, int crashes) -> {
                    Map<String, String> annotations =
                            Map.of(Labels.HASH, podContainer.hash(), Labels.CRASHES, Integer.toString(crashes));
                    attempts.add(new ContainerAttempt(
                            podContainer.name() + attempt,
                            sandbox.id(),
                            podContainer.name(),
                            attempt,
                            Cri.ContainerState.RUNNING,
                            now,
                            new ContainerAttempt.Exit(Instant.EPOCH, 0, "", ""),
                            "image",
                            "ref",
                            annotations,
                            ContainerAttempt.Setup.UNKNOWN));
                    done.add(podContainer.name());
                }
                case Step.Stop(List<Step.ContainerStop> halts) ->
                    halts.forEach(halt -> {
                        exit(halt.podContainer().name(), 137);
                        done.add("stop " + halt.podContainer().name());
                    });
                case Step.Prune(List<ContainerAttempt> deadRuns, List<Sandbox> deadSandboxes) -> {
                    attempts.removeAll(deadRuns);
                    sandboxes.removeAll(deadSandboxes);
                }
            }
        }
        return done;
    }

    void exit(String name, int code) {
        attempts.replaceAll(attempt -> attempt.isRunning() && attempt.name().equals(name)
                ? new ContainerAttempt(
                        attempt.id(),
                        attempt.sandboxId(),
                        name,
                        attempt.number(),
                        Cri.ContainerState.EXITED,
                        attempt.started(),
                        new ContainerAttempt.Exit(now, code, "", ""),
                        "image",
                        "ref",
                        attempt.annotations(),
                        ContainerAttempt.Setup.UNKNOWN)
                : attempt);
    }

    void loseSandbox() {
        sandboxes.replaceAll(old -> new Sandbox(old.id(), old.attempt(), false, old.created(), List.of()));
    }

    void forgetContainers() {
        attempts.clear();
    }

    PodStatus report(boolean released) {
        last = new PodStatuses(
                        view(),
                        "test",
                        List.of("192.0.2.1"),
                        Optional.empty(),
                        released,
                        List.of(),
                        Optional.empty(),
                        Optional.empty())
                .status();
        return last;
    }

    ContainerStatus container(String name) {
        return NodePod.statusOf(name, report(false)).orElseThrow();
    }
}
