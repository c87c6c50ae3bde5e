package io.nodeplane.core.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.Endpoint.Condition;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PlannerTest {
    private static final ObjectName WEB = new ObjectName("default", "web");
    private static final NodeTopology HERE = new NodeTopology(
            IpFamily.IPV4, "here", Optional.empty(), true, "zone-a", IpAddress.parse("192.168.0.1"), true);

    @Test
    void aDeadCopyInOneSliceDoesNotHideTheReadyOneInAnother() {
        Slice dead = slice(endpoint(1, Condition.DEAD, "here"));
        Slice ready = slice(endpoint(1, Condition.READY, "there"));

        assertThat(hosts(plan(HERE, dead, ready).cluster())).containsExactly(1);
        assertThat(plan(HERE, ready, dead)).isEqualTo(plan(HERE, dead, ready));
    }

    @Test
    void eachSetFallsBackToItsOwnDrainingEndpoints() {
        PortPlan plan = plan(
                HERE,
                slice(
                        endpoint(1, Condition.DRAINING, "here"),
                        endpoint(2, Condition.READY, "there"),
                        endpoint(3, Condition.WITHDRAWN, "here"),
                        endpoint(4, Condition.DEAD, "here")));

        assertThat(hosts(plan.cluster())).containsExactly(2);
        assertThat(hosts(plan.local())).containsExactly(1);
        assertThat(plan.udpServing())
                .extracting(at -> at.address().low() & 0xff)
                .containsExactly(1L, 2L, 3L);
    }

    @Test
    void noEndpointAnywhereRejectsAndNoLocalOneDrops() {
        assertThat(plan(HERE, slice(endpoint(1, Condition.WITHDRAWN, "here"))).local())
                .isEqualTo(new Route.Reject());
        assertThat(plan(HERE, slice(endpoint(1, Condition.READY, "there"))).local())
                .isEqualTo(new Route.Drop());
    }

    @Test
    void theSecondNodesEndpointsAreLocalToo() {
        NodeTopology both =
                new NodeTopology(IpFamily.IPV4, "here", Optional.of("here-plane"), true, "", HERE.nodeIp(), true);
        Slice slice = slice(
                endpoint(1, Condition.READY, "here"),
                endpoint(2, Condition.READY, "here-plane"),
                endpoint(3, Condition.READY, "there-plane"));

        assertThat(hosts(plan(both, slice).local())).containsExactly(1, 2);
        assertThat(hosts(plan(HERE, slice).local())).containsExactly(1);
    }

    @Test
    void nodeHintsYieldToZoneHintsWhenTheirGateIsOff() {
        Slice slice = slice(
                new Endpoint(address(1), Condition.READY, "here", List.of("zone-a"), List.of("here")),
                new Endpoint(address(2), Condition.READY, "there", List.of("zone-a"), List.of("there")),
                new Endpoint(address(3), Condition.READY, "far", List.of("zone-b"), List.of("far")),
                endpoint(4, Condition.DEAD, "far"));

        assertThat(hosts(plan(HERE, slice).cluster())).containsExactly(1);
        assertThat(hosts(plan(
                                new NodeTopology(
                                        IpFamily.IPV4, "here", Optional.empty(), true, "zone-a", HERE.nodeIp(), false),
                                slice)
                        .cluster()))
                .containsExactly(1, 2);
    }

    @Test
    void onlyAnEndpointKnownToBeElsewhereCannotHairpin() {
        Slice slice = slice(
                endpoint(1, Condition.READY, "here"),
                endpoint(2, Condition.READY, ""),
                endpoint(3, Condition.READY, "there"));
        NodeTopology unknownNode =
                new NodeTopology(IpFamily.IPV4, "typo", Optional.empty(), false, "", HERE.nodeIp(), true);

        assertThat(plan(HERE, slice).cluster().destinations())
                .extracting(Destination::hairpin)
                .containsExactly(
                        Destination.Hairpin.AS_A_LOCAL_POD,
                        Destination.Hairpin.AS_A_LOCAL_POD,
                        Destination.Hairpin.NEVER);
        assertThat(plan(unknownNode, slice).cluster().destinations())
                .extracting(Destination::hairpin)
                .containsOnly(Destination.Hairpin.AS_A_LOCAL_POD);
    }

    @Test
    void aClusterIpBeatsAnOlderServicesExternalClaim() {
        Service owner = service("owner", 200, "10.96.0.1", "198.18.0.1");
        Service squatter = service("squatter", 100, "10.96.0.2", "10.96.0.1", "198.18.0.1");

        assertThat(claim("10.96.0.1").winnerOf(List.of(squatter, owner))).isEqualTo(owner);
        assertThat(claim("198.18.0.1").winnerOf(List.of(owner, squatter))).isEqualTo(squatter);
    }

    @Test
    void nodePortsOnThePrimaryAddressAnswerEverywhereInAFamilyThatHasNone() {
        var settings = new ProxySettings(
                "here",
                Optional.empty(),
                Optional.empty(),
                new LocalDetector.NodeCidr(),
                false,
                14,
                List.of(),
                true,
                true,
                true);
        Optional<Node> node = Optional.of(new Node("", List.of(HERE.nodeIp()), List.of(), true));
        Supplier<Set<IpAddress>> local = () -> Set.of(HERE.nodeIp(), address(1));

        assertThat(settings.policy(IpFamily.IPV4, node, local).nodePortAddresses())
                .isEqualTo(new NodePortAddresses.Only(List.of(HERE.nodeIp())));
        assertThat(settings.policy(IpFamily.IPV6, node, local).nodePortAddresses())
                .isEqualTo(new NodePortAddresses.All());
    }

    private static PortPlan plan(NodeTopology topology, Slice... slices) {
        return Planner.plan(service("web", 0, "10.96.0.1"), List.of(slices), topology, Set.of())
                .ports()
                .getFirst();
    }

    private static Service service(String name, long created, String clusterIp, String... externalIps) {
        return new Service(
                new ObjectName("default", name),
                "",
                Instant.ofEpochSecond(created),
                List.of(new Service.Port("", Protocol.UDP, 53, 0)),
                List.of(IpAddress.parse(clusterIp)),
                Stream.of(externalIps).map(IpAddress::parse).toList(),
                List.of(),
                SourceRanges.ANYONE,
                TrafficPolicy.CLUSTER,
                TrafficPolicy.CLUSTER,
                0,
                0,
                "");
    }

    private static Slice slice(Endpoint... endpoints) {
        return new Slice(
                WEB,
                WEB,
                IpFamily.IPV4,
                List.of(new Slice.Port("", Protocol.UDP, 5353)),
                List.of(endpoints),
                Weight.DEFAULT,
                null);
    }

    private static Endpoint endpoint(int host, Condition condition, String node) {
        return new Endpoint(address(host), condition, node, List.of(), List.of());
    }

    private static IpAddress address(int host) {
        return IpAddress.parse("10.244.0." + host);
    }

    private static Claim claim(String address) {
        return new Claim(Protocol.UDP, new IpPort(IpAddress.parse(address), 53));
    }

    private static List<Integer> hosts(Route route) {
        return route.destinations().stream()
                .map(destination -> (int) (destination.at().address().low() & 0xff))
                .toList();
    }
}
