package io.nodeplane.agent.api;

import io.fabric8.kubernetes.api.model.ObjectReference;
import io.nodeplane.agent.spec.Member;
import io.nodeplane.agent.spec.NodePod;
import org.jspecify.annotations.Nullable;

/** Tells a pod's or the node's owner what happened. Never blocks. */
@FunctionalInterface
public interface Events {
    /** One Event, without its time. */
    record Note(ObjectReference subject, boolean warning, String reason, String message) {}

    void emit(Note note);

    default About about(NodePod pod) {
        return new About(this, reference(pod, null));
    }

    default About about(NodePod pod, Member member) {
        return new About(this, reference(pod, member.fieldPath()));
    }

    /** {@code kubectl describe} finds a Node's Events by its name in place of the UID. */
    default About aboutNode(String name) {
        return new About(this, new ObjectReference(null, null, "Node", name, null, null, name));
    }

    /** The Events of one subject. */
    record About(Events events, ObjectReference subject) {
        public void normal(String reason, String message) {
            events.emit(new Note(subject, false, reason, message));
        }

        public void warning(String reason, String message) {
            events.emit(new Note(subject, true, reason, message));
        }
    }

    private static ObjectReference reference(NodePod pod, @Nullable String fieldPath) {
        return new ObjectReference("v1", fieldPath, "Pod", pod.name(), pod.namespace(), null, pod.uid());
    }
}
