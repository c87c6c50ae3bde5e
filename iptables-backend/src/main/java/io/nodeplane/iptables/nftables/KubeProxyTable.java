package io.nodeplane.iptables.nftables;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.NetlinkException;

/** The nftables table in which kube-proxy keeps all of one family's state. */
public final class KubeProxyTable {
    private static final String NAME = "kube-proxy";

    private KubeProxyTable() {}

    public static boolean exists(IpFamily family) throws NetlinkException {
        try (Nftables nftables = new Nftables(family)) {
            return existsIn(nftables);
        }
    }

    public static boolean existsIn(Nftables nftables) throws NetlinkException {
        return nftables.table(NAME).isPresent();
    }

    /** Deletes the table, and says whether there was one. */
    public static boolean remove(IpFamily family) throws NetlinkException {
        try (Nftables nftables = new Nftables(family)) {
            boolean exists = existsIn(nftables);
            if (exists) {
                nftables.deleteTable(NAME);
            }
            return exists;
        }
    }
}
