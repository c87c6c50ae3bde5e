package io.nodeplane.agent.admission;

import java.io.IOException;
import java.util.List;

/** Why a pod cannot run here. It becomes the pod's status and an Event. */
public final class Refusal extends IOException {
    private final String reason;

    public Refusal(String reason, String message) {
        super(message);
        this.reason = reason;
    }

    public static Refusal unsupported(List<String> fields) {
        return new Refusal("Unsupported", Unsupported.explain(fields));
    }

    public String reason() {
        return reason;
    }
}
