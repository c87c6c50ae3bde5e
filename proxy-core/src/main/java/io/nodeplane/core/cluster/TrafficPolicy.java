package io.nodeplane.core.cluster;

/** Whether traffic may go to any endpoint, or only to those on this node. */
public enum TrafficPolicy {
    CLUSTER,
    LOCAL
}
