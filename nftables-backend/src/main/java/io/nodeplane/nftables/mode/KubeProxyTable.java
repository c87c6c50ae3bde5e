package io.nodeplane.nftables.mode;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.nftables.kernel.ProxyTable;
import io.nodeplane.nftables.rule.NftSet;
import java.io.IOException;

/** What we know of the table as kube-proxy fills it. */
final class KubeProxyTable {
    private KubeProxyTable() {}

    /** Whether kube-proxy has written into the table. We never make this chain, and remove it when we take over. */
    static boolean isIn(ProxyTable table) throws IOException {
        return table.hasChain("services");
    }

    /** The keys of its verdict map for these frontends. */
    static NftSet frontends(IpFamily family, Scope scope) {
        return NftSet.of(scope == Scope.ADDRESS ? "service-ips" : "service-nodeports", scope.types(family));
    }
}
