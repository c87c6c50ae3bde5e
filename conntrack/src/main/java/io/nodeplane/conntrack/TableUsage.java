package io.nodeplane.conntrack;

import java.io.IOException;

/**
 * How full this network namespace's conntrack table is.
 *
 * @param limit 0 for none
 */
public record TableUsage(long entries, long limit) {
    public static TableUsage read() throws IOException {
        return new TableUsage(
                Sysctl.read("net.netfilter.nf_conntrack_count"), Sysctl.read("net.netfilter.nf_conntrack_max"));
    }

    /** The kernel evicts early from 95%, so a table that drops packets is seldom caught exactly at its limit. */
    public boolean isFull() {
        return limit > 0 && entries * 100 >= limit * 95;
    }
}
