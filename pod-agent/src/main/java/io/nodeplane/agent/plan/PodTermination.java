package io.nodeplane.agent.plan;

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
        OWN_LIMIT
    }

    public static final String EVICTED = "Evicted";

    public static PodTermination of(AdmissionFailure refusal, NodePod pod) {
        return new PodTermination(
                Cause.REFUSAL, refusal.reason(), "Pod was rejected: " + refusal.getMessage(), pod.grace());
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
