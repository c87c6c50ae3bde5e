package io.nodeplane.iptables.mode;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Endpoint;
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
import io.nodeplane.core.plan.PortName;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Target;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class IptablesBackendTest {
    private final ModelTables tables = new ModelTables(Flavor.NFT);

    @Property(seed = "20261225", tries = 60, shrinking = ShrinkingMode.OFF)
    void afterAnyHistoryTheRulesEqualAColdStartOnTheFinalState(@ForAll long seed, @ForAll Flavor flavor) {
        History history = new History(seed);
        ModelTables lived = new ModelTables(flavor);
        ModelNode node = ModelNode.started(lived, List.of());
        for (int step = 0; step < 25; step++) {
            lived.commitsLeft = history.oneIn(6) ? history.below(3) : Integer.MAX_VALUE;
            node.sync(history.next());
            if (history.oneIn(12)) {
                node = ModelNode.started(lived, history.state());
            }
        }
        lived.commitsLeft = Integer.MAX_VALUE;
        node.sync(List.of());

        ModelTables cold = new ModelTables(flavor);
        ModelNode.started(cold, history.state());
        assertThat(lived.chains).isEqualTo(cold.chains);

        lived.restores.clear();
        ModelNode.started(lived, history.state());
        assertThat(lived.restores).isEmpty();
    }

    @Test
    void aRestartTrustsItsEarlyReadingAndRepairsAFlushThatCameAfterIt() {
        ModelNode.started(tables, cluster(40, _ -> true));
        var whole = new TreeMap<>(tables.chains);
        ModelNode node = new ModelNode(tables);
        node.readAhead();
        tables.chains = new ModelTables(Flavor.NFT).chains;
        tables.restores.clear();

        node.sync(Stream.concat(cluster(40, _ -> true).stream(), Stream.of(new ClusterEvent.Listed()))
                .toList());
        assertThat(tables.restores).isEmpty();

        node.pass(Duration.ofSeconds(1));
        assertThat(tables.chains).isEqualTo(whole);
    }

    @Test
    void chainNamesAreKubeProxys() {
        ChainNames names = new ChainNames(new PortName(new ObjectName("ns1", "svc1"), "p80", Protocol.TCP));

        assertThat(names.balancer(TrafficPolicy.CLUSTER).name()).isEqualTo("KUBE-SVC-XPGD46QRK7WJZT7O");
        assertThat(names.endpoint(new IpPort(IpAddress.parse("10.180.0.1"), 80)).name())
                .isEqualTo("KUBE-SEP-SXIVWICOYRO3J4NJ");
    }

    @Test
    void amongThousandsAPacketMeetsTensOfRulesAndANewServiceRewritesOneLeaf() {
        ModelNode node = ModelNode.started(tables, cluster(3000, _ -> true));
        assertThat(tables.restores).hasSizeBetween(8, 12);
        for (int i = 0; i < 3000; i += 97) {
            assertThat(tables.path("nat", "PREROUTING", clusterIp(i)))
                    .hasSizeLessThan(70)
                    .anyMatch(rule -> rule.target().equals("DNAT"));
        }

        node.sync(service(3000, true));

        assertThat(tables.restores.getLast().lines().filter(line -> line.startsWith(":")))
                .hasSize(2);
    }

    @Test
    void legacyToolsGetEverythingInOneRestore() {
        ModelTables legacy = new ModelTables(Flavor.LEGACY);

        ModelNode.started(legacy, cluster(1000, _ -> true));

        assertThat(legacy.restores).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void betweenAnyTwoCommitsEveryServiceIsTranslatedOrRejected(boolean acrossARestart) {
        ModelNode node = ModelNode.started(tables, cluster(100, i -> i < 30));
        AtomicInteger commits = new AtomicInteger();
        tables.afterEachCommit = () -> {
            commits.incrementAndGet();
            IntStream.range(0, 100)
                    .mapToObj(IptablesBackendTest::clusterIp)
                    .forEach(address -> assertThat(Stream.concat(
                                    tables.path("nat", "PREROUTING", address).stream(),
                                    tables.path("filter", "FORWARD", address).stream()))
                            .anyMatch(rule -> Set.of("DNAT", "REJECT").contains(rule.target())
                                    && ModelTables.matches(rule, address)));
        };

        List<ClusterEvent> swapped = cluster(100, i -> i >= 30);
        if (acrossARestart) {
            ModelNode.started(tables, swapped);
        } else {
            node.sync(swapped);
        }

        assertThat(commits).hasValue(3);
    }

    @Test
    void aChainThatAnotherProgramJumpsToIsEmptiedRatherThanDeleted() {
        ModelNode.started(tables, cluster(1, _ -> true));
        String chain = tables.rules("nat KUBE-SERVICES").getFirst().target();
        tables.chains.put("nat THEIRS", List.of(new Rule("-j " + chain)));

        ModelNode.started(tables, List.of());

        assertThat(tables.chains).containsEntry("nat " + chain, List.of()).containsKey("nat THEIRS");
    }

    @Test
    void probabilitiesPrintAsTheToolsPrintThem() {
        for (int whole = 2; whole <= 6000; whole++) {
            BigDecimal kept = new BigDecimal(Math.round(0x1p31 / whole) / 0x1p31).setScale(11, RoundingMode.HALF_EVEN);

            assertThat(Rule.of(Target.DROP, Match.chance(1, whole)).text()).contains(" " + kept.toPlainString() + " ");
        }
    }

    private static List<ClusterEvent> cluster(int services, IntPredicate hasEndpoints) {
        Stream<ClusterEvent> node = Stream.of(new ClusterEvent.NodeSet(new Node("", List.of(), List.of(), true)));
        return Stream.concat(
                        node,
                        IntStream.range(0, services).boxed().flatMap(i -> service(i, hasEndpoints.test(i)).stream()))
                .toList();
    }

    private static List<ClusterEvent> service(int number, boolean hasEndpoints) {
        ObjectName name = new ObjectName("default", "s" + number);
        Endpoint endpoint =
                new Endpoint(IpAddress.parse("10.244.0.1"), Endpoint.Condition.READY, "there", List.of(), List.of());
        return List.of(
                new ClusterEvent.ServiceSet(new Service(
                        name,
                        "",
                        Instant.EPOCH,
                        List.of(new Service.Port("", Protocol.TCP, 80, 0)),
                        List.of(clusterIp(number)),
                        List.of(),
                        List.of(),
                        SourceRanges.ANYONE,
                        TrafficPolicy.CLUSTER,
                        TrafficPolicy.CLUSTER,
                        0,
                        0,
                        "")),
                new ClusterEvent.SliceSet(new Slice(
                        name,
                        name,
                        IpFamily.IPV4,
                        List.of(new Slice.Port("", Protocol.TCP, 8080)),
                        hasEndpoints ? List.of(endpoint) : List.of(),
                        Weight.DEFAULT,
                        null)));
    }

    private static IpAddress clusterIp(int number) {
        return new IpAddress(IpFamily.IPV4, 0, 0x0a60_0001L + number);
    }
}
