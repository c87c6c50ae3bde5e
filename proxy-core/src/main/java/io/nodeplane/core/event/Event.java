package io.nodeplane.core.event;

import io.nodeplane.core.cluster.ObjectName;

/** One Event, without its time. The namespace is empty for a Node. */
public record Event(
        String kind, ObjectName regarding, String uid, boolean warning, String reason, String action, String note) {}
