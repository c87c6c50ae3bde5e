package io.nodeplane.cri.worker;

import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;

/** Records an Event when a back-off begins. A back-off is not an action, so it is detected from the status. */
record BackOffEvents(AgentEvents events, NodePod pod) {
    void between(PodStatus before, PodStatus after) {
        for (PodContainer podContainer : pod.containers()) {
            String reason = waitingReason(podContainer, after);
            if (reason.equals(waitingReason(podContainer, before))) {
                continue;
            }
            AgentEvents.About about = events.about(pod, podContainer);
            if (reason.equals("CrashLoopBackOff")) {
                about.warning(
                        "BackOff",
                        "Back-off restarting failed container " + podContainer.name() + " in pod " + pod.describe());
            } else if (reason.equals("ImagePullBackOff")) {
                about.normal(
                        "BackOff",
                        "Back-off pulling image \"" + podContainer.spec().getImage() + '"');
                about.warning("Failed", "Error: ImagePullBackOff");
            }
        }
    }

    private static String waitingReason(PodContainer podContainer, PodStatus status) {
        return NodePod.waitingReason(podContainer.name(), status).orElse("");
    }
}
