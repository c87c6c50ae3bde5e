package io.nodeplane.agent.plan;

import java.util.Optional;

/** What the probes have found of one run. A probe that has reached neither of its thresholds has found nothing yet. */
public record ProbeResults(Optional<Boolean> started, Optional<Boolean> live, Optional<Boolean> ready) {
    public static final ProbeResults NONE = new ProbeResults(Optional.empty(), Optional.empty(), Optional.empty());
}
