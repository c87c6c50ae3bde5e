package io.nodeplane.core.plan;

import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The operator's settings that bear on policy.
 *
 * @param secondNode another Node on this machine, whose endpoints are local too
 * @param nodeIpOverride replaces the Node's address of the same family
 * @param nodePortRanges where node ports answer; with neither these nor the primary address, a family answers everywhere
 * @param nodePortsOnPrimary node ports answer on the Node's own addresses
 */
public record ProxySettings(
        String nodeName,
        Optional<String> secondNode,
        Optional<IpAddress> nodeIpOverride,
        LocalDetector localDetector,
        boolean masqueradeAll,
        int masqueradeBit,
        List<Cidr> nodePortRanges,
        boolean nodePortsOnPrimary,
        boolean localhostNodePorts,
        boolean nodeHints) {

    public NodeTopology topology(IpFamily family, Optional<Node> node) {
        return new NodeTopology(
                family,
                nodeName,
                secondNode,
                node.isPresent(),
                node.map(Node::zone).orElse(""),
                nodeIp(family, node),
                nodeHints);
    }

    /** Calls {@code localAddresses} only if node ports are restricted to some of the node's addresses. */
    public NodePolicy policy(IpFamily family, Optional<Node> node, Supplier<Set<IpAddress>> localAddresses) {
        List<Cidr> ranges = new ArrayList<>(nodePortRanges(family));
        IpAddress nodeIp = nodeIp(family, node);
        if (nodePortsOnPrimary && !nodeIp.isLoopback()) {
            ranges.add(Cidr.of(nodeIp));
        }
        NodePortAddresses addresses = isEverywhere(ranges)
                ? new NodePortAddresses.All()
                : new NodePortAddresses.Only(localAddresses.get().stream()
                        .filter(address -> ranges.stream().anyMatch(range -> range.contains(address)))
                        .toList());
        return new NodePolicy(
                family,
                localTraffic(family, node),
                masqueradeAll,
                1 << masqueradeBit,
                addresses,
                nodePortsOnLoopback(family),
                List.of(),
                /* anotherModeDrains= */ false);
    }

    /** Never true for IPv6, where the kernel cannot route a packet whose source is the loopback address. */
    public boolean nodePortsOnLoopback(IpFamily family) {
        List<Cidr> ranges = nodePortRanges(family);
        boolean selected = ranges.isEmpty()
                ? !nodePortsOnPrimary
                : ranges.stream().anyMatch(range -> range.contains(family.localhost()));
        return family == IpFamily.IPV4 && localhostNodePorts && selected;
    }

    private static boolean isEverywhere(List<Cidr> ranges) {
        return ranges.isEmpty() || ranges.stream().anyMatch(Cidr::isEverything);
    }

    private List<Cidr> nodePortRanges(IpFamily family) {
        return nodePortRanges.stream().filter(range -> range.family() == family).toList();
    }

    private IpAddress nodeIp(IpFamily family, Optional<Node> node) {
        return Stream.concat(nodeIpOverride.stream(), node.stream().flatMap(known -> known.addresses().stream()))
                .filter(address -> address.family() == family)
                .findFirst()
                .orElseGet(family::localhost);
    }

    private LocalTraffic localTraffic(IpFamily family, Optional<Node> node) {
        return switch (localDetector) {
            case LocalDetector.ClusterCidr(List<Cidr> ranges) -> fromRange(family, ranges);
            case LocalDetector.NodeCidr() ->
                fromRange(family, node.map(Node::podCidrs).orElse(List.of()));
            case LocalDetector.Interface(String name, boolean isPrefix) ->
                new LocalTraffic.FromInterface(name, isPrefix);
        };
    }

    private static LocalTraffic fromRange(IpFamily family, List<Cidr> ranges) {
        return ranges.stream()
                .filter(range -> range.family() == family)
                .findFirst()
                .<LocalTraffic>map(LocalTraffic.FromRange::new)
                .orElseGet(LocalTraffic.Unknown::new);
    }
}
