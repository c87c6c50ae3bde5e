package io.nodeplane.core.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.Endpoint.Condition;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class EndpointVerdictsTest {
    private static final Service.Port PORT = new Service.Port("http", Protocol.TCP, 80, 0);
    private static final NodeTopology HERE = new NodeTopology(
            IpFamily.IPV4, "here", Optional.empty(), true, "zone-a", IpAddress.parse("192.168.0.1"), true);

    @Test
    void eachEndpointThatIsNotChosenHasItsReason() {
        List<Slice> slices = List.of(
                slice(
                        "a",
                        "http",
                        endpoint(1, Condition.READY, "here"),
                        endpoint(2, Condition.READY, "there"),
                        endpoint(3, Condition.DEAD, "there")),
                slice(
                        "b",
                        "http",
                        endpoint(1, Condition.DEAD, "here"),
                        endpoint(4, Condition.DRAINING, "here"),
                        endpoint(5, Condition.WITHDRAWN, "here"),
                        endpoint(6, Condition.READY, "")),
                slice("c", "web", endpoint(7, Condition.READY, "here")));

        EndpointVerdicts local = EndpointVerdicts.of(PORT, slices, HERE, TrafficPolicy.LOCAL);

        assertThat(local.chosen())
                .containsExactly(new EndpointVerdicts.Chosen("10.244.0.1:8080", "here", "a", 1, false));
        assertThat(reasons(local))
                .containsExactly(
                        "10.244.0.2:8080 a: it is on another node",
                        "10.244.0.3:8080 a: it is not ready",
                        "10.244.0.4:8080 b: it is terminating, and a ready endpoint can be used",
                        "10.244.0.5:8080 b: it is serving, but not ready",
                        "10.244.0.6:8080 b: its slice does not say that it is on this node",
                        "10.244.0.1:8080 b: it is listed twice, and its other entry counts",
                        "10.244.0.7 c: its slice has no TCP port named http");
    }

    @Test
    void theHintsThatDecidedAreNamed() {
        Endpoint near = hinted(1, "zone-a", "here");
        Endpoint far = hinted(2, "zone-b", "there");
        NodeTopology withoutNodeHints =
                new NodeTopology(IpFamily.IPV4, "here", Optional.empty(), true, "zone-a", HERE.nodeIp(), false);

        assertThat(reasons(cluster(HERE, near, far)))
                .containsExactly("10.244.0.2:8080 a: its hints are for the node there, not here");
        assertThat(reasons(cluster(withoutNodeHints, near, far)))
                .containsExactly("10.244.0.2:8080 a: its hints are for the zone zone-b, not zone-a");
        assertThat(cluster(HERE, near, far).hintsIgnored()).isFalse();
    }

    @Test
    void hintsThatHadNoSayAreMentioned() {
        Endpoint plain = endpoint(3, Condition.READY, "there");

        assertThat(cluster(HERE, hinted(1, "zone-a", "here"), plain).hintsIgnored())
                .isTrue();
        assertThat(cluster(HERE, hinted(2, "zone-b", "there")).hintsIgnored()).isTrue();
        assertThat(cluster(HERE, plain).hintsIgnored()).isFalse();
    }

    private static EndpointVerdicts cluster(NodeTopology topology, Endpoint... endpoints) {
        return EndpointVerdicts.of(PORT, List.of(slice("a", "http", endpoints)), topology, TrafficPolicy.CLUSTER);
    }

    private static List<String> reasons(EndpointVerdicts verdicts) {
        return verdicts.leftOut().stream()
                .map(out -> out.address() + " " + out.slice() + ": " + out.reason())
                .toList();
    }

    private static Slice slice(String name, String port, Endpoint... endpoints) {
        return new Slice(
                new ObjectName("default", name),
                new ObjectName("default", "web"),
                IpFamily.IPV4,
                List.of(new Slice.Port(port, Protocol.TCP, 8080)),
                List.of(endpoints),
                Weight.DEFAULT,
                null);
    }

    private static Endpoint hinted(int host, String zone, String node) {
        return new Endpoint(IpAddress.parse("10.244.0." + host), Condition.READY, node, List.of(zone), List.of(node));
    }

    private static Endpoint endpoint(int host, Condition condition, String node) {
        return new Endpoint(IpAddress.parse("10.244.0." + host), condition, node, List.of(), List.of());
    }
}
