package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.plan.NodeTopology;
import io.nodeplane.core.plan.ServicePlan;
import java.util.List;
import java.util.Optional;

/** The plans that the engine would hand to a backend, for a cluster that is given whole. */
public final class OfflinePlanner {
    private final ClusterState cluster;

    public OfflinePlanner(List<ClusterEvent> objects, ProxyEvents events) {
        cluster = new ClusterState(events);
        cluster.apply(objects, _ -> {});
    }

    public Optional<Node> node() {
        return cluster.node();
    }

    public List<Cidr> serviceRanges() {
        return cluster.serviceRanges();
    }

    /** The plans, sorted by Service name. */
    public List<ServicePlan> plans(NodeTopology topology) {
        return cluster.serviceNames().stream()
                .sorted()
                .map(name -> cluster.plan(name, topology))
                .filter(plan -> !plan.isNone())
                .toList();
    }
}
