package io.nodeplane.cri.runtime;

import io.nodeplane.agent.admission.RuntimeFeatures;
import java.util.Optional;

/**
 * Whether the runtime can run pods.
 *
 * @param version such as {@code containerd://2.1.0}; empty until the runtime has answered
 * @param problem why it can run none, if so
 * @param networkProblem why it can run only those on the host's network, if so
 */
public record RuntimeHealth(
        String version, Optional<String> problem, Optional<String> networkProblem, RuntimeFeatures features) {
    static final RuntimeHealth UNCHECKED = new RuntimeHealth(
            "", Optional.of("the container runtime has not been checked yet"), Optional.empty(), RuntimeFeatures.NONE);
}
