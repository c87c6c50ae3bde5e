package io.nodeplane.kube.event;

import com.fasterxml.jackson.annotation.JsonInclude;

/**
 * One Event, without its time.
 *
 * @param action what was being done; empty for the kubelet's Events, which have none
 */
public record Event(Subject subject, boolean warning, String reason, String action, String message) {
    /** The object that it is about, with the field names of an {@code ObjectReference}. Empty ones are not sent. */
    @JsonInclude(JsonInclude.Include.NON_EMPTY)
    public record Subject(String apiVersion, String kind, String namespace, String name, String uid, String fieldPath) {
        @Override
        public String toString() {
            return kind + " " + (namespace.isEmpty() ? "" : namespace + "/") + name;
        }
    }

    String type() {
        return warning ? "Warning" : "Normal";
    }
}
