package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;

/** The matches and targets that our rules use, each of which a kernel may lack. */
public enum Extension {
    ADDRTYPE("addrtype", "xt_addrtype"),
    COMMENT("comment", "xt_comment"),
    CONNTRACK("conntrack", "xt_conntrack"),
    RECENT("recent", "xt_recent"),
    SCTP("sctp", "xt_sctp"),
    SET("set", "xt_set"),
    STATISTIC("statistic", "xt_statistic"),
    DNAT("DNAT", "xt_nat"),
    MARK("MARK", "xt_mark"),
    MASQUERADE("MASQUERADE", "xt_MASQUERADE"),
    NETMAP("NETMAP", "xt_NETMAP"),
    REJECT("REJECT", "ipt_REJECT");

    private static final int NFNL_SUBSYS_NFT_COMPAT = 11 << 8;
    private static final int NFTA_COMPAT_NAME = 1;
    private static final int NFTA_COMPAT_REV = 2;
    private static final int NFTA_COMPAT_TYPE = 3;
    private static final int IPT_SO_GET_REVISION_MATCH = 66;
    private static final int IP6T_SO_GET_REVISION_MATCH = 68;
    private static final int XT_GET_REVISION_SIZE = 30;

    private final String kernelName;
    private final String module;

    Extension(String kernelName, String module) {
        this.kernelName = kernelName;
        this.module = module;
    }

    public String module(IpFamily family) {
        return this == REJECT && family == IpFamily.IPV6 ? "ip6t_REJECT" : module;
    }

    /** Asks the kernel for revision 0, as the tools do. That loads the module if it can be loaded, and writes no rule. */
    public boolean isAvailable(Iptables tools) throws NetlinkException {
        try {
            if (tools.flavor() == Flavor.NFT) {
                askNftables(tools.family());
            } else {
                askXtables(tools.family());
            }
            return true;
        } catch (NetlinkException e) {
            return switch (e.errno()) {
                case Errno.ENOENT -> false;
                case Errno.EPROTONOSUPPORT -> true; // It exists, in another revision.
                default -> throw e;
            };
        }
    }

    boolean isUsedBy(Rule rule) {
        return rule.withoutComments().text().contains((isTarget() ? "-j " : "-m ") + kernelName + " ");
    }

    private boolean isTarget() {
        return Character.isUpperCase(kernelName.charAt(0));
    }

    private void askNftables(IpFamily family) throws NetlinkException {
        try (Netlink netlink = new Netlink(Netlink.NETLINK_NETFILTER)) {
            netlink.execute(new Request("look for " + module(family), NFNL_SUBSYS_NFT_COMPAT, 0)
                    .header(family.number())
                    .string(NFTA_COMPAT_NAME, kernelName)
                    .be32(NFTA_COMPAT_REV, 0)
                    .be32(NFTA_COMPAT_TYPE, isTarget() ? 1 : 0));
        }
    }

    /** The socket option for targets is the one for matches plus one. */
    private void askXtables(IpFamily family) throws NetlinkException {
        int option = (family == IpFamily.IPV4 ? IPT_SO_GET_REVISION_MATCH : IP6T_SO_GET_REVISION_MATCH)
                + (isTarget() ? 1 : 0);
        Xtables.query("look for " + module(family), family, option, kernelName, XT_GET_REVISION_SIZE);
    }
}
