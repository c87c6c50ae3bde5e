package io.nodeplane.iptables.nftables;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import java.util.List;
import java.util.Optional;

/** The little that we ask of one family's nftables directly, over netlink. Not thread-safe. */
public final class Nftables implements AutoCloseable {
    private static final int NFNL_MSG_BATCH_BEGIN = 16;
    private static final int NFNL_MSG_BATCH_END = 17;
    private static final byte NFNL_SUBSYS_NFTABLES = 10;
    private static final int NFT_MSG_GETTABLE = 1;
    private static final int NFT_MSG_DELTABLE = 2;
    private static final int NFT_MSG_GETRULE = 7;
    private static final int NFT_MSG_GETGEN = 16;
    private static final int NFTA_TABLE_NAME = 1;
    private static final int NFTA_RULE_TABLE = 1;
    private static final int NFTA_RULE_CHAIN = 2;
    private static final int NFTA_RULE_HANDLE = 3;
    private static final int NFTA_GEN_ID = 1;
    private static final int NFGENMSG_SIZE = 4;

    private final Netlink netlink = new Netlink(Netlink.NETLINK_NETFILTER);
    private final IpFamily family;

    public Nftables(IpFamily family) {
        this.family = family;
    }

    /** A number that every commit changes, in any table. */
    public int generation() throws NetlinkException {
        return netlink.get(
                        request("read the nftables generation", NFT_MSG_GETGEN),
                        reply ->
                                Optional.of(reply.attributesAfter(NFGENMSG_SIZE).be32(NFTA_GEN_ID)))
                .orElse(0);
    }

    /** Empty if there is no such chain. */
    public List<Long> ruleHandles(String table, String chain) throws NetlinkException {
        return netlink.dump(
                request("list the rules of " + chain, NFT_MSG_GETRULE)
                        .string(NFTA_RULE_TABLE, table)
                        .string(NFTA_RULE_CHAIN, chain)
                        .tolerating(Errno.ENOENT),
                reply -> Optional.of(reply.attributesAfter(NFGENMSG_SIZE).be64(NFTA_RULE_HANDLE)));
    }

    /** A kernel without nftables has none. */
    boolean hasTable(String name) throws NetlinkException {
        Request find = table("look for", NFT_MSG_GETTABLE, name)
                .tolerating(Errno.ENOENT, Errno.EINVAL, Errno.EOPNOTSUPP, Errno.EAFNOSUPPORT);
        return netlink.get(find, _ -> Optional.of(true)).isPresent();
    }

    void deleteTable(String name) throws NetlinkException {
        netlink.execute(List.of(
                bracket(NFNL_MSG_BATCH_BEGIN),
                table("delete", NFT_MSG_DELTABLE, name).tolerating(Errno.ENOENT),
                bracket(NFNL_MSG_BATCH_END)));
    }

    @Override
    public void close() {
        netlink.close();
    }

    private Request table(String verb, int command, String name) {
        return request(verb + " the " + family + " nftables table " + name, command)
                .string(NFTA_TABLE_NAME, name);
    }

    private Request request(String action, int command) {
        return new Request(action, (NFNL_SUBSYS_NFTABLES << 8) | command, 0).header(family.number());
    }

    /** nftables takes changes only inside a transaction, whose brackets older kernels never acknowledge. */
    private static Request bracket(int type) {
        return new Request("make an nftables transaction", type, 0)
                .header(new byte[] {0, 0, 0, NFNL_SUBSYS_NFTABLES})
                .unacknowledged();
    }
}
