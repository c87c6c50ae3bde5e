package io.nodeplane.nftables.kernel;

import io.nodeplane.core.firewall.FilterRule;
import io.nodeplane.core.firewall.FilterTable;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Reads other programs' tables, to find the rules that drop a Service's packets. */
public final class ForeignTables {
    private static final byte NFPROTO_INET = 1;
    private static final int NFTA_HOOK_HOOKNUM = 1;
    private static final int NFTA_CHAIN_POLICY = 5;
    private static final int NFTA_CHAIN_TYPE = 7;
    private static final int NF_DROP = 0;
    private static final Map<Integer, FilterTable.Hook> HOOKS =
            Map.of(2, FilterTable.Hook.FORWARD, 3, FilterTable.Hook.OUTPUT);

    private ForeignTables() {}

    /** The tables that filter the family's packets. The set names those of that family alone that are to be left out. */
    public static List<FilterTable> read(IpFamily family, Set<String> except) throws NetlinkException {
        List<FilterTable> tables = new ArrayList<>();
        try (Netlink netlink = new Netlink(Netlink.NETLINK_NETFILTER)) {
            for (byte number : new byte[] {family.number(), NFPROTO_INET}) {
                String kind = number == NFPROTO_INET ? "inet" : family == IpFamily.IPV4 ? "ip" : "ip6";
                for (Map.Entry<String, List<FilterTable.BaseChain>> table :
                        baseChains(netlink, number).entrySet()) {
                    if (number == NFPROTO_INET
                            || !(except.contains(table.getKey())
                                    || table.getKey().equals(ProxyTable.NAME))) {
                        String name = kind + " " + table.getKey();
                        tables.add(new FilterTable(
                                name,
                                "nft --handle list table " + name,
                                table.getValue(),
                                rules(netlink, number, table.getKey())));
                    }
                }
            }
        }
        return tables;
    }

    private static Map<String, List<FilterTable.BaseChain>> baseChains(Netlink netlink, byte family)
            throws NetlinkException {
        Map<String, List<FilterTable.BaseChain>> byTable = new TreeMap<>();
        var _ = netlink.stream(request("list the nftables chains", Messages.NFT_MSG_GETCHAIN, family), reply -> {
            Attributes chain = Messages.attributesOf(reply);
            FilterTable.Hook hook = chain.has(Messages.NFTA_CHAIN_HOOK)
                    ? HOOKS.get(chain.nested(Messages.NFTA_CHAIN_HOOK).be32(NFTA_HOOK_HOOKNUM))
                    : null;
            if (hook != null && chain.string(NFTA_CHAIN_TYPE).equals("filter")) {
                byTable.computeIfAbsent(chain.string(Messages.NFTA_TABLE_NAME), _ -> new ArrayList<>())
                        .add(new FilterTable.BaseChain(
                                chain.string(Messages.NFTA_CHAIN_NAME),
                                hook,
                                chain.be32(NFTA_CHAIN_POLICY) == NF_DROP));
            }
        });
        return byTable;
    }

    private static Map<String, List<FilterRule>> rules(Netlink netlink, byte family, String table)
            throws NetlinkException {
        Map<String, List<FilterRule>> byChain = new HashMap<>();
        var _ = netlink.stream(
                request("list the rules of " + table, Messages.NFT_MSG_GETRULE, family)
                        .string(Messages.NFTA_TABLE_NAME, table),
                reply -> {
                    Attributes rule = Messages.attributesOf(reply);
                    byChain.computeIfAbsent(rule.string(Messages.NFTA_RULE_CHAIN), _ -> new ArrayList<>())
                            .add(ForeignRule.decode(rule));
                });
        return byChain;
    }

    /** It tolerates the errors of a kernel without nftables. */
    private static Request request(String action, int command, byte family) {
        return new Request(action, (Messages.NFNL_SUBSYS_NFTABLES << 8) | command, 0)
                .header(family, (byte) 0, (byte) 0, (byte) 0)
                .tolerating(Errno.ENOENT, Errno.EINVAL, Errno.EOPNOTSUPP, Errno.EAFNOSUPPORT);
    }
}
