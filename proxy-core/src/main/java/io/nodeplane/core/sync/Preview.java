package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.event.Events;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.plan.Vantage;
import java.util.List;
import java.util.Optional;

/** The plans that the engine would hand to a backend, for a cluster that is given whole. */
public final class Preview {
    private final ClusterState cluster;

    public Preview(List<ClusterEvent> objects, Events events) {
        cluster = new ClusterState(events);
        cluster.apply(objects, _ -> {});
    }

    public Optional<Node> node() {
        return cluster.node();
    }

    /** In the order of their names. */
    public List<ServicePlan> plans(Vantage vantage) {
        return cluster.serviceNames().stream()
                .sorted()
                .map(name -> cluster.plan(name, vantage))
                .filter(plan -> !plan.isNone())
                .toList();
    }
}
