package io.nodeplane.cri.runtime;

import static java.util.Comparator.comparingInt;

import java.util.List;
import java.util.Optional;

/** All that the runtime holds of one pod, the newest attempts first. */
public record PodState(List<Sandbox> sandboxes, List<ContainerAttempt> attempts) {
    public static final PodState NOTHING = new PodState(List.of(), List.of());

    public PodState {
        sandboxes = sandboxes.stream()
                .sorted(comparingInt(Sandbox::attempt).reversed())
                .toList();
        attempts = attempts.stream()
                .sorted(comparingInt(ContainerAttempt::number).reversed())
                .toList();
    }

    public Optional<Sandbox> readySandbox() {
        return sandboxes.stream().findFirst().filter(Sandbox::ready);
    }

    public List<ContainerAttempt> attemptsOf(String container) {
        return attempts.stream()
                .filter(attempt -> attempt.name().equals(container))
                .toList();
    }

    public Optional<ContainerAttempt> latest(String container) {
        return attempts.stream()
                .filter(attempt -> attempt.name().equals(container))
                .findFirst();
    }

    /** The container's latest attempt, if it is running. */
    public Optional<ContainerAttempt> running(String container) {
        return latest(container).filter(ContainerAttempt::isRunning);
    }
}
