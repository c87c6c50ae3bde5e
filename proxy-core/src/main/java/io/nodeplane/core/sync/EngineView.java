package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The engine as other threads may see it. No call waits for a sync, so it answers while one hangs. */
public final class EngineView {
    private final ClusterState cluster;
    private final List<FamilySync> families;

    EngineView(ClusterState cluster, List<FamilySync> families) {
        this.cluster = cluster;
        this.families = families;
    }

    /** Whether the first lists are complete. Until then, an unknown object may still exist. */
    public boolean isListed() {
        return cluster.isListed();
    }

    public List<Service> services() {
        return cluster.services();
    }

    public List<Slice> slices() {
        return cluster.slices();
    }

    public Optional<Node> node() {
        return cluster.node();
    }

    public Optional<KnownService> service(ObjectName name) {
        return cluster.known(name);
    }

    public List<IpFamily> families() {
        return families.stream().map(FamilySync::family).toList();
    }

    public SyncStatus.Report syncStatus(IpFamily family) {
        return of(family).syncStatus().report();
    }

    /** See {@link RuleInspector}. */
    public Comparison compare(NodePolicy policy, ServicePlan plan) throws IOException {
        return of(policy.family()).inspector().compare(policy, plan);
    }

    private FamilySync of(IpFamily family) {
        return families.get(families().indexOf(family));
    }
}
