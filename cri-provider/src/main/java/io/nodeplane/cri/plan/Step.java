package io.nodeplane.cri.plan;

import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.Sandbox;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The next thing to do for a pod that is meant to run. */
public sealed interface Step {
    /** Nothing until something changes, or until the time. */
    record Wait(Optional<Instant> until) implements Step {}

    /** Stop whatever runs, and make a sandbox. */
    record NewSandbox(int attempt) implements Step {}

    /** Stop containers. Whether they start again is decided when they have. */
    record Stop(List<ContainerStop> halts) implements Step {}

    /** Start one container. */
    record Start(Sandbox sandbox, PodContainer podContainer, int attempt, int crashes) implements Step {}

    /** Give running containers their new CPU and memory. */
    record Resize(List<ContainerView> containers) implements Step {}

    /** Remove what no status and no {@code kubectl logs --previous} refers to. */
    record Prune(List<ContainerAttempt> attempts, List<Sandbox> sandboxes) implements Step {}

    /** One container attempt to stop. The message completes "Container NAME ...". */
    record ContainerStop(PodContainer podContainer, ContainerAttempt attempt, Duration grace, String why) {}
}
