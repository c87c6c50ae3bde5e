package io.nodeplane.agent.admission;

import java.io.IOException;
import java.util.List;

/** Why a pod cannot run here. It becomes the pod's status and an Event. */
public final class AdmissionFailure extends IOException {
    private final String reason;

    public AdmissionFailure(String reason, String message) {
        super(message);
        this.reason = reason;
    }

    public static AdmissionFailure unsupported(List<String> fields) {
        return new AdmissionFailure("Unsupported", UnsupportedFields.explain(fields));
    }

    /** The kubelet's form for all that an allocator cannot give. */
    public static AdmissionFailure ofAllocation(String cause) {
        return new AdmissionFailure(
                "UnexpectedAdmissionError", "Allocate failed due to " + cause + ", which is unexpected");
    }

    public String reason() {
        return reason;
    }
}
