package io.nodeplane.iptables.mode;

import io.nodeplane.iptables.driver.ProxyChains;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Table;

/** The top-level chains that look a frontend up. Each is the root of a {@link DispatchTree}. */
enum Dispatcher {
    /** Must come first: TRANSLATE_ADDRESS jumps to it, and chains are written in this order. */
    TRANSLATE_NODE_PORT(ProxyChains.NAT_NODE_PORTS, "KUBE-SVC-"),
    TRANSLATE_ADDRESS(ProxyChains.NAT_SERVICES, "KUBE-SVC-"),
    REFUSE_CLUSTER_IP(ProxyChains.FILTER_SERVICES, "KUBE-SVC-"),
    REFUSE_EXTERNAL(ProxyChains.EXTERNAL_SERVICES, "KUBE-EXT-"),
    REFUSE_SOURCE(ProxyChains.PROXY_FIREWALL, "KUBE-FW-"),
    ADMIT_HEALTH_CHECK(ProxyChains.FILTER_NODE_PORTS, "KUBE-SVC-");

    private final Table table;
    private final String root;
    private final String branchPrefix;

    /** Two dispatchers of one table share a prefix only if one branches on addresses and the other on ports. */
    Dispatcher(ChainId root, String branchPrefix) {
        this.table = root.table();
        this.root = root.name();
        this.branchPrefix = branchPrefix;
    }

    ChainId root() {
        return new ChainId(table, root);
    }

    ChainId branch(String suffix) {
        return new ChainId(table, branchPrefix + suffix);
    }
}
