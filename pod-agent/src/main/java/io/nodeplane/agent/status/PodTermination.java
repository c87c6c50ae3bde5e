package io.nodeplane.agent.status;

import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.spec.NodePod;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/**
 * The node's own decision to end a pod, which then fails with this reason.
 *
 * @param grace the longest grace period that its containers get
 */
public record PodTermination(Cause cause, String reason, String message, Duration grace) {
    /** Why the node ends the pod. */
    public enum Cause {
        REFUSAL,
        DEADLINE,
        PRESSURE,
        OWN_LIMIT,
        PREEMPTION,
        SHUTDOWN;

        /** Whether the pod is not to blame, which a Job's failure policy may want to know. */
        boolean isDisruption() {
            return this == PRESSURE || this == PREEMPTION || this == SHUTDOWN;
        }
    }

    public static final String EVICTED = "Evicted";
    private static final String TERMINATED = "Terminated";

    public static PodTermination of(AdmissionFailure refusal, NodePod pod) {
        return new PodTermination(
                Cause.REFUSAL, refusal.reason(), "Pod was rejected: " + refusal.getMessage(), pod.grace());
    }

    public static PodTermination preempted(NodePod pod) {
        return new PodTermination(
                Cause.PREEMPTION, "Preempting", "Preempted in order to admit critical pod", pod.grace());
    }

    public static PodTermination atShutdown(Duration grace) {
        return new PodTermination(
                Cause.SHUTDOWN, TERMINATED, "Pod was terminated in response to imminent node shutdown.", grace);
    }

    /** Whether a shutdown has ended the pod, or refused it. A static pod starts again after that. */
    public static boolean isByShutdown(PodStatus status) {
        return TERMINATED.equals(status.getReason()) || "NodeShutdown".equals(status.getReason());
    }

    /** Empty unless the pod has a deadline. */
    public static Optional<Instant> deadline(NodePod pod, Instant started) {
        return Optional.ofNullable(pod.spec().getActiveDeadlineSeconds()).map(started::plusSeconds);
    }

    public static PodTermination pastDeadline(NodePod pod) {
        return new PodTermination(
                Cause.DEADLINE,
                "DeadlineExceeded",
                "Pod was active on the node longer than the specified deadline",
                pod.grace());
    }
}
