package io.nodeplane.cri.plan;

import java.util.Optional;

/** The probe results of one container attempt. A result is empty until its probe has reached either threshold. */
public record ProbeResults(Optional<Boolean> started, Optional<Boolean> live, Optional<Boolean> ready) {
    public static final ProbeResults NONE = new ProbeResults(Optional.empty(), Optional.empty(), Optional.empty());
}
