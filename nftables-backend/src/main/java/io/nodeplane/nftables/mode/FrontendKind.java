package io.nodeplane.nftables.mode;

import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.PortPlan;

/** The kinds of frontend that differ in who is masqueraded. Each has a set of the frontends that have endpoints. */
enum FrontendKind {
    CLUSTER_IP(Scope.ADDRESS, "cluster-ip"),
    EXTERNAL_IP(Scope.ADDRESS, "external-ip"),
    LOCAL_EXTERNAL_IP(Scope.ADDRESS, "local-external-ip"),
    NODE_PORT(Scope.NODE_PORT, "node-port"),
    LOCAL_NODE_PORT(Scope.NODE_PORT, "local-node-port");

    final Scope scope;
    private final String label;

    FrontendKind(Scope scope, String label) {
        this.scope = scope;
        this.label = label;
    }

    static FrontendKind of(PortPlan port, Frontend frontend) {
        boolean local = port.externalPolicy() == TrafficPolicy.LOCAL;
        return switch (frontend) {
            case Frontend.ClusterIp _ -> CLUSTER_IP;
            case Frontend.ExternalIp _, Frontend.LoadBalancerIp _ -> local ? LOCAL_EXTERNAL_IP : EXTERNAL_IP;
            case Frontend.NodePort _ -> local ? LOCAL_NODE_PORT : NODE_PORT;
        };
    }

    /** Whether clients from outside the cluster have endpoints of their own. */
    boolean isLocal() {
        return this == LOCAL_EXTERNAL_IP || this == LOCAL_NODE_PORT;
    }

    @Override
    public String toString() {
        return label;
    }
}
