package io.nodeplane.core.plan;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;

/**
 * The decisions that hold for every Service of one family on this node.
 *
 * @param masqueradeMark the packet mark, one bit, that asks for masquerading
 * @param localhostNodePorts whether node ports answer on loopback addresses
 */
public record NodePolicy(
        IpFamily family,
        LocalTraffic localTraffic,
        boolean masqueradeAll,
        int masqueradeMark,
        NodePortAddresses nodePortAddresses,
        boolean localhostNodePorts) {
    public boolean servesNodePortsOn(IpAddress local) {
        return nodePortAddresses.includes(local) && (localhostNodePorts || !local.isLoopback());
    }
}
