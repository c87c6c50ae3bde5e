package io.nodeplane.agent.api;

import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.kube.event.Event;

/** Tells a pod's or the node's owner what happened. Never blocks. */
@FunctionalInterface
public interface AgentEvents {
    void emit(Event event);

    default About about(NodePod pod) {
        return new About(this, reference(pod, ""));
    }

    default About about(NodePod pod, PodContainer podContainer) {
        return new About(this, reference(pod, podContainer.fieldPath()));
    }

    /** {@code kubectl describe} finds a Node's Events by its name in place of the UID. */
    default About aboutNode(String name) {
        return new About(this, new Event.Subject("", "Node", "", name, name, ""));
    }

    /** The Events of one subject. */
    record About(AgentEvents events, Event.Subject subject) {
        public void normal(String reason, String message) {
            events.emit(new Event(subject, false, reason, "", message));
        }

        public void warning(String reason, String message) {
            events.emit(new Event(subject, true, reason, "", message));
        }
    }

    private static Event.Subject reference(NodePod pod, String fieldPath) {
        return new Event.Subject("v1", "Pod", pod.namespace(), pod.name(), pod.uid(), fieldPath);
    }
}
