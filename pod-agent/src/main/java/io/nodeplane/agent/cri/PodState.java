package io.nodeplane.agent.cri;

import static java.util.Comparator.comparingInt;

import java.util.List;
import java.util.Optional;

/** All that the runtime holds of one pod, the newest attempts first. */
public record PodState(List<Sandbox> sandboxes, List<Run> runs) {
    public static final PodState NOTHING = new PodState(List.of(), List.of());

    public PodState {
        sandboxes = sandboxes.stream()
                .sorted(comparingInt(Sandbox::attempt).reversed())
                .toList();
        runs = runs.stream().sorted(comparingInt(Run::attempt).reversed()).toList();
    }

    public Optional<Sandbox> readySandbox() {
        return sandboxes.stream().findFirst().filter(Sandbox::ready);
    }

    public List<Run> runsOf(String container) {
        return runs.stream().filter(run -> run.name().equals(container)).toList();
    }

    public Optional<Run> latest(String container) {
        return runs.stream().filter(run -> run.name().equals(container)).findFirst();
    }

    /** Its latest run, if that is running. */
    public Optional<Run> running(String container) {
        return latest(container).filter(Run::isRunning);
    }
}
