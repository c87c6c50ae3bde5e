package io.nodeplane.agent.pod;

import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.spec.Member;
import io.nodeplane.agent.spec.NodePod;

/** Announces each back-off when it begins. A back-off is no action, so only the status shows it. */
record BackOffEvents(Events events, NodePod pod) {
    void between(PodStatus before, PodStatus after) {
        for (Member member : pod.members()) {
            String reason = waitingReason(member, after);
            if (reason.equals(waitingReason(member, before))) {
                continue;
            }
            Events.About about = events.about(pod, member);
            if (reason.equals("CrashLoopBackOff")) {
                about.warning(
                        "BackOff",
                        "Back-off restarting failed container %s in pod %s_%s(%s)"
                                .formatted(member.name(), pod.name(), pod.namespace(), pod.uid()));
            } else if (reason.equals("ImagePullBackOff")) {
                about.normal(
                        "BackOff", "Back-off pulling image \"" + member.spec().getImage() + '"');
                about.warning("Failed", "Error: ImagePullBackOff");
            }
        }
    }

    private static String waitingReason(Member member, PodStatus status) {
        return NodePod.waitingReason(member.name(), status).orElse("");
    }
}
