package io.nodeplane.core.event;

import io.nodeplane.core.cluster.ObjectName;

/** Tells the cluster's users about something that the log alone would hide from them. Never blocks. */
public interface ProxyEvents {
    void nodeNormal(String reason, String action, String note);

    void nodeWarning(String reason, String action, String note);

    void serviceWarning(ObjectName service, String uid, String reason, String action, String note);
}
