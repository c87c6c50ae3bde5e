package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Table;
import io.nodeplane.netlink.Request;
import io.nodeplane.netlink.SocketOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.List;

/** A legacy table is one block, whose header says where each built-in chain starts and ends and how many entries there are. */
record LegacyStamp(IpFamily family) implements Stamp {
    private static final int AF_INET = 2;
    private static final int AF_INET6 = 10;
    private static final int SOL_IP = 0;
    private static final int SOL_IPV6 = 41;
    private static final int IPT_SO_GET_INFO = 64;

    // The layout of struct ipt_getinfo, which ip6t_getinfo shares.
    private static final int HOOK_ENTRY = 36;
    private static final int UNDERFLOW = 56;
    private static final int NUM_ENTRIES = 76;
    private static final int GETINFO_SIZE = 84;
    private static final int NF_INET_NUMHOOKS = 5;

    /** Besides its rules, a chain has an entry for its name and one for its end. */
    private static final int ENTRIES_PER_CHAIN = 2;

    @Override
    public long take(Collection<ChainId> builtIn, int natChains, int natRules) throws IOException {
        ByteBuffer nat = info(Table.NAT);
        long stamp = nat.getInt(NUM_ENTRIES) - natRules - (long) ENTRIES_PER_CHAIN * natChains;
        for (ByteBuffer table : List.of(nat, info(Table.FILTER))) {
            for (int hook = 0; hook < NF_INET_NUMHOOKS; hook++) {
                stamp = stamp * 1_000_003 + table.getInt(UNDERFLOW + 4 * hook) - table.getInt(HOOK_ENTRY + 4 * hook);
            }
        }
        return stamp;
    }

    private ByteBuffer info(Table table) throws IOException {
        ByteBuffer info =
                Request.hostOrder(GETINFO_SIZE).put(0, table.toString().getBytes(US_ASCII));
        boolean v4 = family == IpFamily.IPV4;
        SocketOptions.query(
                "measure the " + table + " table",
                v4 ? AF_INET : AF_INET6,
                v4 ? SOL_IP : SOL_IPV6,
                IPT_SO_GET_INFO,
                info);
        return info;
    }
}
