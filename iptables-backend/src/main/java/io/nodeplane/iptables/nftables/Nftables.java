package io.nodeplane.iptables.nftables;

import static io.nodeplane.iptables.nftables.ChainHeader.NFTA_CHAIN_NAME;
import static io.nodeplane.iptables.nftables.ChainHeader.NFTA_CHAIN_TABLE;
import static io.nodeplane.iptables.nftables.NftRule.NFTA_RULE_CHAIN;
import static io.nodeplane.iptables.nftables.NftRule.NFTA_RULE_HANDLE;
import static io.nodeplane.iptables.nftables.NftRule.NFTA_RULE_TABLE;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Reply;
import io.nodeplane.netlink.Request;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The little that we ask of one family's nftables directly, over netlink. Not thread-safe.
 *
 * <p>The kernel marks a dump as interrupted when anything is committed meanwhile, in any table. On a busy node that
 * is every long dump, so no method here waits for one that is not.
 */
public final class Nftables implements AutoCloseable {
    private static final byte NFNL_SUBSYS_NFTABLES = 10;
    private static final int NFT_MSG_GETTABLE = 1;

    private static final int NFT_MSG_GETCHAIN = 4;
    private static final int NFT_MSG_NEWRULE = 6;
    private static final int NFT_MSG_GETRULE = 7;
    private static final int NFT_MSG_DELRULE = 8;
    private static final int NFT_MSG_GETGEN = 16;
    private static final int NFTA_TABLE_NAME = 1;
    private static final int NFTA_TABLE_FLAGS = 2;
    private static final int NFT_TABLE_F_DORMANT = 1;
    private static final int NFT_TABLE_F_OWNER = 2;
    private static final int NFTA_RULE_POSITION = 6;
    private static final int NLM_F_APPEND = 0x800;
    private static final int NFTA_GEN_ID = 1;
    private static final int NFGENMSG_SIZE = 4;

    /** The errnos by which a kernel, with or without nftables, reports that an object does not exist. */
    private static final List<Integer> ABSENT =
            List.of(Errno.ENOENT, Errno.EINVAL, Errno.EOPNOTSUPP, Errno.EAFNOSUPPORT);

    private static final int MOST_DUMPS = 4;

    /**
     * The flags of a table that get in a writer's way.
     *
     * @param dormant no packet passes the table's chains
     * @param owned only the process that made the table may change it
     */
    public record TableFlags(boolean dormant, boolean owned) {}

    private final Netlink netlink = new Netlink(Netlink.NETLINK_NETFILTER);
    private final IpFamily family;

    public Nftables(IpFamily family) {
        this.family = family;
    }

    /** A number that every commit changes, in any table. */
    public int generation() throws NetlinkException {
        return netlink.get(
                        request("read the nftables generation", NFT_MSG_GETGEN),
                        reply -> Optional.of(attributesOf(reply).be32(NFTA_GEN_ID)))
                .orElse(0);
    }

    public Optional<TableFlags> table(String name) throws NetlinkException {
        return netlink.get(
                orAbsent(request("look for the " + family + " nftables table " + name, NFT_MSG_GETTABLE)
                        .string(NFTA_TABLE_NAME, name)),
                reply -> {
                    int flags = attributesOf(reply).be32(NFTA_TABLE_FLAGS);
                    return Optional.of(
                            new TableFlags((flags & NFT_TABLE_F_DORMANT) != 0, (flags & NFT_TABLE_F_OWNER) != 0));
                });
    }

    public Optional<ChainHeader> chain(String table, String name) throws NetlinkException {
        return netlink.get(
                orAbsent(request("look for the chain " + name, NFT_MSG_GETCHAIN)
                        .string(NFTA_CHAIN_TABLE, table)
                        .string(NFTA_CHAIN_NAME, name)),
                reply -> Optional.of(ChainHeader.decode(attributesOf(reply))));
    }

    /**
     * The chains of every table that pass the test.
     *
     * <p>A dump skips a chain if another program deletes an earlier one meanwhile. So after an interrupted dump,
     * further dumps are merged in until one shows nothing new.
     */
    public List<ChainHeader> chains(Predicate<ChainHeader> wanted) throws NetlinkException {
        record Name(String table, String chain) {}
        Map<Name, ChainHeader> found = new LinkedHashMap<>();
        for (int dump = 0; dump < MOST_DUMPS; dump++) {
            int before = found.size();
            boolean whole = netlink.stream(orAbsent(request("list the chains", NFT_MSG_GETCHAIN)), reply -> {
                ChainHeader chain = ChainHeader.decode(attributesOf(reply));
                if (wanted.test(chain)) {
                    found.put(new Name(chain.table(), chain.name()), chain);
                }
            });
            if (whole || (dump > 0 && found.size() == before)) {
                break;
            }
        }
        return List.copyOf(found.values());
    }

    /** Empty if there is no such chain. */
    public List<NftRule> rules(String table, String chain) throws NetlinkException {
        return dumpRules(table, chain, NftRule::decode);
    }

    /** Cheaper than {@link #rules}. */
    public List<Long> ruleHandles(String table, String chain) throws NetlinkException {
        return dumpRules(table, chain, rule -> rule.be64(NFTA_RULE_HANDLE));
    }

    /** Handles are never reused, so this cannot delete another rule, whatever other programs do meanwhile. */
    public void deleteRule(String table, String chain, long handle) throws NetlinkException {
        commit(deletionOf(table, chain, handle).tolerating(Errno.ENOENT));
    }

    /** Moves a rule right behind another rule of its chain, or to the top if {@code behind} is empty, atomically. */
    public void moveRule(String table, String chain, long handle, Optional<Long> behind) throws NetlinkException {
        Request copy = inChain(
                "move a rule",
                NFT_MSG_NEWRULE,
                Request.NLM_F_CREATE | (behind.isPresent() ? NLM_F_APPEND : 0),
                table,
                chain);
        behind.ifPresent(predecessor -> copy.be64(NFTA_RULE_POSITION, predecessor));
        var _ = netlink.get(
                inChain("read a rule", NFT_MSG_GETRULE, 0, table, chain).be64(NFTA_RULE_HANDLE, handle),
                reply -> Optional.of(NftRule.copyContent(attributesOf(reply), copy)));
        commit(copy, deletionOf(table, chain, handle));
    }

    @Override
    public void close() {
        netlink.close();
    }

    @FunctionalInterface
    private interface RuleDecoder<T> {
        T decode(Attributes rule) throws NetlinkException;
    }

    /**
     * Only a commit to this chain can make its dump inconsistent, so two equal dumps are as good as an uninterrupted
     * one.
     */
    private <T> List<T> dumpRules(String table, String chain, RuleDecoder<T> decoder) throws NetlinkException {
        Request request =
                inChain("list the rules", NFT_MSG_GETRULE, 0, table, chain).tolerating(Errno.ENOENT);
        List<T> last = List.of();
        for (int dump = 0; dump < MOST_DUMPS; dump++) {
            List<T> found = new ArrayList<>();
            if (netlink.stream(request, reply -> found.add(decoder.decode(attributesOf(reply))))
                    || (dump > 0 && found.equals(last))) {
                return found;
            }
            last = found;
        }
        throw new NetlinkException(request.action(), Errno.EINTR, "another program keeps changing that chain");
    }

    private void commit(Request... changes) throws NetlinkException {
        netlink.commit(NFNL_SUBSYS_NFTABLES, List.of(changes));
    }

    private Request deletionOf(String table, String chain, long handle) {
        return inChain("delete a rule", NFT_MSG_DELRULE, 0, table, chain).be64(NFTA_RULE_HANDLE, handle);
    }

    private Request inChain(String action, int command, int flags, String table, String chain) {
        return request(action + " of " + chain + " in the " + table + " table", command, flags)
                .string(NFTA_RULE_TABLE, table)
                .string(NFTA_RULE_CHAIN, chain);
    }

    private Request request(String action, int command) {
        return request(action, command, 0);
    }

    private Request request(String action, int command, int flags) {
        return new Request(action, (NFNL_SUBSYS_NFTABLES << 8) | command, flags).header(family.number());
    }

    private static Request orAbsent(Request request) {
        return request.tolerating(ABSENT.toArray(Integer[]::new));
    }

    private static Attributes attributesOf(Reply reply) throws NetlinkException {
        return reply.attributesAfter(NFGENMSG_SIZE);
    }
}
