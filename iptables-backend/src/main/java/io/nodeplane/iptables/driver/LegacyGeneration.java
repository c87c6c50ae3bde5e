package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;

/** A legacy table is one block, whose header says where each built-in chain starts and ends and how many entries there are. */
record LegacyGeneration(IpFamily family) implements TableGeneration {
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
            for (int size : builtInSizes(table)) {
                stamp = stamp * 1_000_003 + size;
            }
        }
        return stamp;
    }

    int natEntries() throws IOException {
        return info(Table.NAT).getInt(NUM_ENTRIES);
    }

    /** The bytes that each built-in chain's rules take. */
    List<Integer> builtInSizes(Table table) throws IOException {
        return builtInSizes(info(table));
    }

    private static List<Integer> builtInSizes(ByteBuffer info) {
        return IntStream.range(0, NF_INET_NUMHOOKS)
                .mapToObj(hook -> info.getInt(UNDERFLOW + 4 * hook) - info.getInt(HOOK_ENTRY + 4 * hook))
                .toList();
    }

    private ByteBuffer info(Table table) throws IOException {
        return Xtables.query(
                "measure the " + table + " table", family, IPT_SO_GET_INFO, table.toString(), GETINFO_SIZE);
    }
}
