package io.nodeplane.iptables.mode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Destinations;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.LocalTraffic;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.NodePortAddresses;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.Route;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.Rule;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The chains of a port with so many endpoints that they stand in groups. */
class EndpointTreeTest {
    private static final Pattern PROBABILITY = Pattern.compile("--probability (\\S+)");
    private static final PortName PORT = new PortName(new ObjectName("default", "web"), "", Protocol.TCP);
    private static final Frontend FRONTEND = new Frontend.ClusterIp(new IpPort(IpAddress.parse("10.96.0.1"), 80));
    private static final Frontend NODE_PORT =
            new Frontend.NodePort(new IpPort(IpAddress.wildcard(IpFamily.IPV4), 30_080));
    private static final NodePolicy POLICY = new NodePolicy(
            IpFamily.IPV4,
            new LocalTraffic.FromRange(Cidr.parse("10.0.0.0/8")),
            false,
            1 << 14,
            new NodePortAddresses.All(),
            false,
            /* anotherModeDrains= */ List.of(),
            false);

    @ParameterizedTest
    @CsvSource({"1, 0", "128, 0", "129, 0", "129, 60", "3000, 60", "40000, 0"})
    void everyEndpointGetsItsShareAndNoChainIsLong(int endpoints, int affinitySeconds) {
        List<Destination> destinations = destinations(endpoints, 1);
        Map<String, Chain> chains = chainsOf(destinations, affinitySeconds);

        Map<String, Double> shares = new HashMap<>();
        follow(chains, new ChainNames(PORT).balancer(TrafficPolicy.CLUSTER).name(), 1, shares);

        double total = destinations.stream().mapToInt(Destination::weight).sum();
        for (Destination destination : destinations) {
            assertThat(shares.get(destination.at().toString()) * total / destination.weight())
                    .isCloseTo(1, within(1e-4));
        }
        assertThat(chains.values()).allMatch(chain -> chain.rules().size() < 400);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 16, 256, 65_536})
    void addressesThatFollowAPatternAreSpreadEvenly(int stride) {
        assertThat(EndpointTree.of(Destinations.of(destinations(10_000, stride)))
                        .branches())
                .flatMap(EndpointTree::branches)
                .hasSize(256)
                .allMatch(leaf -> leaf.members().size() < 80);
    }

    @Test
    void eachChainComesAfterThoseThatItJumpsTo() {
        Set<String> written = new HashSet<>();
        for (Chain chain : chainsOf(destinations(3000, 1), 60).values()) {
            assertThat(chain.rules().stream().map(Rule::target).filter(ChainNames::isOfAPort))
                    .allMatch(written::contains);
            written.add(chain.id().name());
        }
        assertThat(written).hasSizeGreaterThan(3000);
    }

    @Test
    void oneEndpointLessRendersOneLeafAndTheChainsAboveTheLeaves() {
        List<Destination> all = destinations(20_000, 1);
        WrittenLeaves first = WrittenLeaves.none();
        var _ = chainsOf(all, 0, first);

        Map<String, Chain> rendered = chainsOf(all.subList(1, all.size()), 0, new WrittenLeaves(first.noted()));

        assertThat(rendered.keySet())
                .filteredOn(name -> name.startsWith("KUBE-SVC-"))
                .hasSize(1 + 16 + 1);
        assertThat(rendered).hasSizeLessThan(100);
    }

    /** The sizes lie about those at which the tree gains a level. */
    @ParameterizedTest
    @ValueSource(ints = {130, 400, 2100})
    void afterEachChangeTheRulesEqualAColdStart(int size) throws IOException {
        Random random = new Random(size);
        List<Destination> destinations = new ArrayList<>(destinations(size, 1));
        int affinitySeconds = 0;
        TrafficPolicy external = TrafficPolicy.CLUSTER;
        ModelTables lived = new ModelTables(Flavor.NFT);
        IptablesBackend backend = backendOn(lived);
        var _ = backend.reconcile(POLICY, List.of());
        ServicePlan before = ServicePlan.none(PORT.service());
        for (int step = 0; step < 24; step++) {
            int at = random.nextInt(destinations.size());
            switch (step % 4) {
                case 0 -> destinations.remove(at);
                case 1 ->
                    destinations.set(
                            at,
                            new Destination(
                                    destinations.get(at).at(),
                                    List.of(Destination.Hairpin.values()).get(random.nextInt(3)),
                                    9));
                case 2 -> external = random.nextBoolean() ? TrafficPolicy.LOCAL : TrafficPolicy.CLUSTER;
                default -> affinitySeconds = 60 * (step % 3);
            }
            ServicePlan after = planOf(portOf(destinations, affinitySeconds, external));
            backend.update(List.of(new PlanChange(before, after)));
            before = after;

            ModelTables cold = new ModelTables(Flavor.NFT);
            var _ = backendOn(cold).reconcile(POLICY, List.of(after));
            assertThat(lived.chains).as("after step %s", step).isEqualTo(cold.chains);
        }
    }

    /** Follows a new client, whom no affinity list knows. Returns the share that leaves the chain untranslated. */
    private static double follow(Map<String, Chain> chains, String chain, double share, Map<String, Double> shares) {
        double left = share;
        for (Rule rule : chains.get(chain).rules()) {
            if (rule.text().contains("--rcheck") || rule.target().equals("KUBE-MARK-MASQ")) {
                continue;
            }
            Matcher chance = PROBABILITY.matcher(rule.text());
            double taken = chance.find() ? left * Double.parseDouble(chance.group(1)) : left;
            left -= taken;
            if (rule.target().equals("DNAT")) {
                shares.merge(rule.text().substring(rule.text().lastIndexOf(' ') + 1), taken, Double::sum);
            } else {
                left += follow(chains, rule.target(), taken, shares);
            }
        }
        return left;
    }

    private static List<Destination> destinations(int count, int stride) {
        return IntStream.range(0, count)
                .mapToObj(i -> new Destination(
                        new IpPort(new IpAddress(IpFamily.IPV4, 0, 0x0a00_0001L + (long) stride * i), 8080),
                        List.of(Destination.Hairpin.values()).get(i % 3),
                        1 + i % 7))
                .toList();
    }

    private static Map<String, Chain> chainsOf(List<Destination> destinations, int affinitySeconds) {
        return chainsOf(destinations, affinitySeconds, WrittenLeaves.none());
    }

    private static Map<String, Chain> chainsOf(
            List<Destination> destinations, int affinitySeconds, WrittenLeaves leaves) {
        PortChains port = new PortChains(portOf(destinations, affinitySeconds, TrafficPolicy.CLUSTER), POLICY, leaves);
        assertThat(port.entryFor(FRONTEND)).isPresent();
        Map<String, Chain> chains = new LinkedHashMap<>();
        port.chains().forEach(chain -> chains.put(chain.id().name(), chain));
        return chains;
    }

    private static PortPlan portOf(List<Destination> destinations, int affinitySeconds, TrafficPolicy external) {
        return new PortPlan(
                PORT,
                List.of(FRONTEND, NODE_PORT),
                new Route.Balance(destinations),
                new Route.Balance(destinations.subList(destinations.size() / 2, destinations.size())),
                TrafficPolicy.CLUSTER,
                external,
                affinitySeconds,
                List.of());
    }

    private static ServicePlan planOf(PortPlan port) {
        return ServicePlan.none(PORT.service()).with(List.of(port), Optional.empty());
    }

    private static IptablesBackend backendOn(ModelTables tables) {
        return new IptablesBackend(
                new Driver(tables, new IptablesMetrics(new PrometheusRegistry())), new DryRunKernel());
    }
}
