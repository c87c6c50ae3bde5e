package io.nodeplane.core.plan;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import java.util.Optional;

/**
 * What plans depend on besides the Service and its slices. When it changes, every Service is planned again.
 *
 * @param nodeKnown false if the cluster has no Node of this name, so that we cannot tell which endpoints are local
 * @param nodeHints whether {@code hints.forNodes} is honoured
 */
public record NodeTopology(
        IpFamily family,
        String nodeName,
        Optional<String> secondNode,
        boolean nodeKnown,
        String zone,
        IpAddress nodeIp,
        boolean nodeHints) {
    /** Whether the Node of that name is on this machine. */
    boolean isHere(String node) {
        return node.equals(nodeName) || (secondNode.isPresent() && node.equals(secondNode.get()));
    }
}
