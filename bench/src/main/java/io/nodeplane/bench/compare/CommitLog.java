package io.nodeplane.bench.compare;

import io.nodeplane.bench.Workload;
import io.nodeplane.lab.Namespace;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Reply;
import io.nodeplane.netlink.Subscription;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** Learns from the kernel's notifications, which follow each commit, when a Service has got new elements. */
final class CommitLog implements AutoCloseable {
    private static final int NFNLGRP_NFTABLES = 7;
    private static final int NFT_MSG_NEWSETELEM = (10 << 8) | 12;
    private static final int NFT_MSG_DELSETELEM = (10 << 8) | 14;
    private static final int NFGENMSG_SIZE = 4;
    private static final int NFTA_SET_ELEM_LIST_ELEMENTS = 3;
    private static final long POLL_NANOS = 20_000;

    private final Subscription subscription;
    private final Map<Integer, Long> sent = new HashMap<>();
    private final List<Double> millis = new ArrayList<>();

    CommitLog(Namespace node) {
        subscription = node.inside(() -> new Subscription(Netlink.NETLINK_NETFILTER, NFNLGRP_NFTABLES));
    }

    /** A change of the Service is about to be sent. It is timed from {@code nanoTime}. */
    void expect(int service, long nanoTime) {
        sent.putIfAbsent(
                ByteBuffer.wrap(InetAddress.ofLiteral(Workload.clusterIp(service))
                                .getAddress())
                        .getInt(),
                nanoTime);
    }

    void followUntil(long nanoTime) {
        do {
            poll();
        } while (nanoTime - System.nanoTime() > 0);
    }

    /** Waits for the changes that are still out, and returns how long each has taken since the last call. */
    List<Double> take(Duration cap) {
        for (long start = System.nanoTime(); !sent.isEmpty(); poll()) {
            if (System.nanoTime() - start > cap.toNanos()) {
                throw new IllegalStateException(sent.size() + " changes have not reached the kernel");
            }
        }
        List<Double> taken = List.copyOf(millis);
        millis.clear();
        return taken;
    }

    @Override
    public void close() {
        subscription.close();
    }

    private void poll() {
        LockSupport.parkNanos(POLL_NANOS);
        try {
            if (!subscription.drain((type, _, message) -> note(type, message))) {
                throw new IllegalStateException("the kernel has dropped notifications");
            }
        } catch (NetlinkException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The list's first item, its key and that key's value are each attribute 1. A key starts with the cluster IP. */
    private void note(int type, Reply message) throws NetlinkException {
        if (type == NFT_MSG_NEWSETELEM || type == NFT_MSG_DELSETELEM) {
            Long start = sent.remove(message.attributesAfter(NFGENMSG_SIZE)
                    .nested(NFTA_SET_ELEM_LIST_ELEMENTS)
                    .nested(1)
                    .nested(1)
                    .be32(1));
            if (start != null) {
                millis.add((System.nanoTime() - start) / 1e6);
            }
        }
    }
}
