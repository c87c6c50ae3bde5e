package io.nodeplane.core.cluster;

import io.nodeplane.core.net.Cidr;
import java.util.List;

/** What a source tells the engine. */
public sealed interface ClusterEvent {
    record ServiceSet(Service service) implements ClusterEvent {}

    /** The Service was deleted, or is no longer one that a proxy serves. */
    record ServiceGone(ObjectName name) implements ClusterEvent {}

    record SliceSet(Slice slice) implements ClusterEvent {}

    record SliceGone(ObjectName name) implements ClusterEvent {}

    record NodeSet(Node node) implements ClusterEvent {}

    record NodeGone() implements ClusterEvent {}

    record ServiceCidrSet(ObjectName name, List<Cidr> ranges) implements ClusterEvent {}

    record ServiceCidrGone(ObjectName name) implements ClusterEvent {}

    /** Every object that existed at the start has now been delivered. Until then, an absent object may still exist. */
    record Listed() implements ClusterEvent {}
}
