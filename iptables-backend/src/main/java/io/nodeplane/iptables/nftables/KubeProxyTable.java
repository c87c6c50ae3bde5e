package io.nodeplane.iptables.nftables;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import java.util.List;
import java.util.Optional;

/** The nftables table in which kube-proxy keeps all of one family's state. */
public final class KubeProxyTable {
    private static final int NFNL_MSG_BATCH_BEGIN = 16;
    private static final int NFNL_MSG_BATCH_END = 17;
    private static final byte NFNL_SUBSYS_NFTABLES = 10;
    private static final int NFT_MSG_GETTABLE = 1;
    private static final int NFT_MSG_DELTABLE = 2;
    private static final int NFTA_TABLE_NAME = 1;
    private static final byte NFPROTO_IPV4 = 2;
    private static final byte NFPROTO_IPV6 = 10;

    private KubeProxyTable() {}

    /** Deletes the table, and says whether there was one. A kernel without nftables has none. */
    public static boolean remove(IpFamily family) throws NetlinkException {
        try (Netlink netlink = new Netlink(Netlink.NETLINK_NETFILTER)) {
            Request find = table("look for", NFT_MSG_GETTABLE, family)
                    .tolerating(Errno.ENOENT, Errno.EINVAL, Errno.EOPNOTSUPP, Errno.EAFNOSUPPORT);
            if (netlink.get(find, _ -> Optional.of(true)).isEmpty()) {
                return false;
            }
            netlink.execute(List.of(
                    bracket(NFNL_MSG_BATCH_BEGIN),
                    table("delete", NFT_MSG_DELTABLE, family).tolerating(Errno.ENOENT),
                    bracket(NFNL_MSG_BATCH_END)));
            return true;
        }
    }

    private static Request table(String verb, int command, IpFamily family) {
        return new Request(
                        verb + " kube-proxy's " + family + " nftables table", (NFNL_SUBSYS_NFTABLES << 8) | command, 0)
                .header(family == IpFamily.IPV4 ? NFPROTO_IPV4 : NFPROTO_IPV6)
                .string(NFTA_TABLE_NAME, "kube-proxy");
    }

    /** nftables takes changes only inside a transaction, whose brackets older kernels never acknowledge. */
    private static Request bracket(int type) {
        return new Request("make an nftables transaction", type, 0)
                .header(new byte[] {0, 0, 0, NFNL_SUBSYS_NFTABLES})
                .unacknowledged();
    }
}
