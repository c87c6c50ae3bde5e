package io.nodeplane.nftables.kernel;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Reply;
import io.nodeplane.netlink.Request;
import io.nodeplane.netlink.Subscription;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Follows the kernel's notifications, to learn what other programs do to the proxy's tables.
 *
 * <p>One monitor serves both families. While anyone listens, the kernel takes 4 KiB for each element of a commit until
 * that ends, so a very large commit of either family must find nobody listening.
 */
public final class TableMonitor {
    private static final int NFNLGRP_NFTABLES = 7;
    private static final int NFTA_GEN_ID = 1;
    private static final int MOST_ELEMENTS_WHILE_LISTENING = 20_000;

    /** No socket has this port ID. */
    private static final int NOBODY = 0;

    @FunctionalInterface
    interface Commit {
        /** Returns the port ID of the socket that it used. */
        int run() throws NetlinkException;
    }

    @FunctionalInterface
    interface Commits {
        /** Returns how many transactions it has committed. */
        int run() throws NetlinkException;
    }

    private final Netlink netlink = new Netlink(Netlink.NETLINK_NETFILTER);
    private final Map<IpFamily, ForeignEdits> edits = new EnumMap<>(IpFamily.class);
    private @Nullable Subscription subscription;
    private boolean disabled;

    /** One that opens no socket, and so never knows what others have done. */
    public static TableMonitor disabled() {
        TableMonitor monitor = new TableMonitor();
        monitor.disabled = true;
        return monitor;
    }

    synchronized void watchAfresh(IpFamily family) throws NetlinkException {
        listen();
        edits.put(family, new ForeignEdits(true));
    }

    synchronized ForeignEdits editsOf(IpFamily family) throws NetlinkException {
        drain(NOBODY);
        return edits.getOrDefault(family, new ForeignEdits(false));
    }

    /** Runs a commit of ours, so that it is not taken for another program's. */
    synchronized void runOwnCommit(int elements, Commit commit) throws NetlinkException {
        if (subscription == null || elements <= MOST_ELEMENTS_WHILE_LISTENING) {
            drain(commit.run());
            return;
        }
        runUnheard(() -> {
            commit.run();
            return 1;
        });
    }

    /** Runs commits of ours with nobody listening. The kernel's count of commits tells whether another came between. */
    synchronized void runUnheard(Commits commits) throws NetlinkException {
        if (subscription == null) {
            commits.run();
            lostTrack();
            return;
        }
        int before = generation();
        drain(NOBODY);
        stopListening();
        boolean alone = false;
        try {
            int ours = commits.run();
            listen();
            alone = generation() == before + ours;
        } finally {
            if (!alone) {
                lostTrack();
            }
        }
    }

    /** Notes one notification in the record of its family, if it is about the proxy's table. */
    static void note(int type, Reply message, Map<IpFamily, ForeignEdits> edits) throws NetlinkException {
        byte number = message.header(Messages.NFGENMSG_SIZE).get(0);
        for (Map.Entry<IpFamily, ForeignEdits> family : edits.entrySet()) {
            if (family.getKey().number() == number
                    && Messages.attributesOf(message)
                            .string(Messages.NFTA_TABLE_NAME)
                            .equals(ProxyTable.NAME)) {
                note(type & 0xff, Messages.attributesOf(message), family.getValue());
            }
        }
    }

    private static void note(int command, Attributes object, ForeignEdits edits) throws NetlinkException {
        switch (command) {
            case Messages.NFT_MSG_NEWRULE, Messages.NFT_MSG_DELRULE ->
                edits.edited("changed the rules of the chain " + object.string(Messages.NFTA_RULE_CHAIN));
            case Messages.NFT_MSG_NEWCHAIN, Messages.NFT_MSG_DELCHAIN ->
                edits.edited("changed the chain " + object.string(Messages.NFTA_CHAIN_NAME));
            case Messages.NFT_MSG_NEWSETELEM, Messages.NFT_MSG_DELSETELEM -> {
                String set = object.string(Messages.NFTA_SET_ELEM_LIST_SET);
                edits.edited("changed the elements of " + set);
                for (Attributes element : ElementCodec.listedIn(object)) {
                    ElementCodec.rawKey(element)
                            .ifPresentOrElse(key -> edits.touched(new ForeignEdits.RawKey(set, key)), edits::lostTrack);
                }
            }
            default -> {
                edits.edited("changed the table");
                edits.lostTrack(); // A set that is deleted takes its elements along, and they are not reported.
            }
        }
    }

    private void drain(int ownPort) throws NetlinkException {
        boolean complete = false;
        try {
            complete = subscription != null
                    && subscription.drain((type, port, message) -> {
                        if (port != ownPort) {
                            note(type, message, edits);
                        }
                    });
        } finally {
            if (!complete) {
                lostTrack();
            }
        }
    }

    private void lostTrack() {
        edits.values().forEach(ForeignEdits::lostTrack);
    }

    private void listen() throws NetlinkException {
        if (subscription == null && !disabled) {
            subscription = new Subscription(Netlink.NETLINK_NETFILTER, NFNLGRP_NFTABLES);
        }
    }

    private void stopListening() {
        requireNonNull(subscription).close();
        subscription = null;
    }

    /** Every commit in the network namespace adds one to it. */
    private int generation() throws NetlinkException {
        Request request = new Request(
                        "read the nftables generation",
                        (Messages.NFNL_SUBSYS_NFTABLES << 8) | Messages.NFT_MSG_GETGEN,
                        0)
                .header(new byte[Messages.NFGENMSG_SIZE]);
        return netlink.get(
                        request,
                        reply -> Optional.of(Messages.attributesOf(reply).be32(NFTA_GEN_ID)))
                .orElse(0);
    }
}
