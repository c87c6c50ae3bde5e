package io.nodeplane.core.plan;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import java.util.List;

/**
 * The decisions that hold for every Service of one family on this node.
 *
 * @param masqueradeMark the packet mark, one bit, that asks for masquerading
 * @param localhostNodePorts whether node ports answer on loopback addresses
 * @param serviceRanges where cluster IPs come from, as far as ServiceCIDRs tell
 * @param anotherModeDrains whether an earlier mode still keeps Service addresses local, for its last connections. Its
 *     guard of those addresses must then stay, and the node's own calls from them must be masqueraded.
 */
public record NodePolicy(
        IpFamily family,
        LocalTraffic localTraffic,
        boolean masqueradeAll,
        int masqueradeMark,
        NodePortAddresses nodePortAddresses,
        boolean localhostNodePorts,
        List<Cidr> serviceRanges,
        boolean anotherModeDrains) {
    public NodePolicy whileAnotherModeDrains() {
        return new NodePolicy(
                family,
                localTraffic,
                masqueradeAll,
                masqueradeMark,
                nodePortAddresses,
                localhostNodePorts,
                serviceRanges,
                true);
    }

    /** Ranges of the other family are left out. */
    public NodePolicy withServiceRanges(List<Cidr> ranges) {
        List<Cidr> ours =
                ranges.stream().filter(range -> range.family() == family).toList();
        return new NodePolicy(
                family,
                localTraffic,
                masqueradeAll,
                masqueradeMark,
                nodePortAddresses,
                localhostNodePorts,
                ours,
                anotherModeDrains);
    }

    public boolean servesNodePortsOn(IpAddress local) {
        return nodePortAddresses.includes(local) && (localhostNodePorts || !local.isLoopback());
    }
}
