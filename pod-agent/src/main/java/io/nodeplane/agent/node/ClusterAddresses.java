package io.nodeplane.agent.node;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.NodeAddresses;
import io.nodeplane.agent.spec.IpFamilies;
import java.util.List;
import java.util.stream.Stream;

/** The addresses by which the cluster knows this node: its own, unless a cloud's controller decides. */
public record ClusterAddresses(AgentSettings.Identity identity, NodeAddresses own, NodeRegistration record) {
    /**
     * The addresses that the agent reports in the Node. With a cloud provider it guesses none, as a wrong guess could
     * stay for good.
     */
    public List<String> toReport() {
        return identity.externalCloudProvider() && identity.ips().isEmpty() ? List.of() : own.current();
    }

    /** One of each family, the primary first. */
    public List<String> hostIps() {
        List<String> ips =
                Stream.concat(fromCloud("InternalIP"), fromCloud("ExternalIP")).toList();
        return ips.isEmpty() ? own.current() : IpFamilies.oneOfEach(ips, ips);
    }

    /** The names and addresses that a serving certificate must cover, besides the Node's name. */
    public List<String> hosts() {
        return Stream.concat(toReport().stream(), fromCloud(".*"))
                .filter(host -> !host.equals(record.name()))
                .distinct()
                .toList();
    }

    private Stream<String> fromCloud(String types) {
        return record.known().filter(_ -> identity.externalCloudProvider()).map(Node::getStatus).stream()
                .flatMap(status -> status.getAddresses().stream())
                .filter(address -> address.getType().matches(types))
                .map(NodeAddress::getAddress);
    }
}
