package io.nodeplane.it.node;

import io.nodeplane.lab.Variant;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.NodeCluster;
import io.nodeplane.lab.node.Rack;
import java.util.concurrent.atomic.AtomicInteger;

/** What the scenarios of a run share. Each part starts when it is first asked for. */
final class Site implements AutoCloseable {
    /** Every node has this taint, so that a pod lands only where its scenario wants it. */
    static final String TAINT = "lab.test/reserved";

    private static final String SHARED_NODE_CONFIG = """
            kubeReserved: {cpu: 100m, memory: 200Mi}
            systemReserved: {cpu: 50m, memory: 100Mi}
            maxPods: 120
            containerLogMaxSize: 100Ki
            containerLogMaxFiles: 3
            containerLogMonitorInterval: 3s
            volumeStatsAggPeriod: 2s
            featureGates: {ContainerRestartRules: true}
            """;

    final Variant variant = Variant.fromEnvironment();
    final Rack rack = new Rack();

    private final AtomicInteger scenarios = new AtomicInteger();
    private final Once<NodeCluster> cluster = new Once<>(NodeCluster::new);
    private final Once<Recorder> recorder =
            new Once<>(() -> new Recorder(cluster().api()));
    private final Once<LabNode> sharedNode = new Once<>(this::startSharedNode);

    NodeCluster cluster() {
        return cluster.get();
    }

    Recorder recorder() {
        return recorder.get();
    }

    LabNode sharedNode() {
        return sharedNode.get();
    }

    String nextNamespace() {
        return "scenario-" + scenarios.incrementAndGet();
    }

    static LabNode reserved(LabNode node) {
        node.agent().addFlags("--register-with-taints=" + TAINT + "=yes:NoSchedule");
        return node;
    }

    @Override
    public void close() {
        sharedNode.ifMade(LabNode::close);
        recorder.ifMade(Recorder::close);
        cluster.ifMade(NodeCluster::close);
    }

    private LabNode startSharedNode() {
        LabNode node = reserved(rack.boot(variant));
        node.agent()
                .configure(SHARED_NODE_CONFIG)
                .addFlags("--node-labels=lab.test/rack=one,node.kubernetes.io/kind=lab");
        cluster().joinWithOneCredential(node);
        return node;
    }
}
