package io.nodeplane.iptables.mode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.explain.Explanation;
import io.nodeplane.core.explain.UnanswerableException;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.iptables.driver.Flavor;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.api.Test;

/** The explainer and the backend's trace, on model tables. */
class ExplainTest {
    private final ModelTables tables = new ModelTables(Flavor.NFT);

    @Property(seed = "20261225", tries = 20, shrinking = ShrinkingMode.OFF)
    void afterAnyHistoryEveryServicesRulesAreFoundAndTogetherTheyAreAllTheRules(@ForAll long seed)
            throws UnanswerableException {
        History history = new History(seed);
        ModelTables lived = new ModelTables(Flavor.NFT);
        ModelNode node = ModelNode.started(lived, List.of());
        for (int step = 0; step < 15; step++) {
            node.sync(history.next());
        }

        Set<String> shown = new HashSet<>();
        for (Service service : node.services()) {
            Explanation explanation = node.explain(service.name().toString()).getFirst();
            assertThat(explanation.kernelDiffers()).as("%s", explanation).isFalse();
            explanation
                    .families()
                    .forEach(family -> shown.addAll(family.kernel().rules()));
        }

        lived.chains.forEach((chain, rules) -> {
            if (chain.matches("\\w+ KUBE-(SVC|SVL|EXT|FW|SEP)-.*")) {
                rules.forEach(
                        rule -> assertThat(shown).contains("-t " + chain.replace(" ", " -A ") + " " + rule.text()));
            }
        });
    }

    @Test
    void anAddressLeadsToItsOwnerForEachProtocolAndBeatsANodePort() throws UnanswerableException {
        ModelNode node = ModelNode.started(
                tables,
                List.of(
                        service("tcp", 1, new Service.Port("", Protocol.TCP, 80, 30080), "198.18.0.1"),
                        service("udp", 2, new Service.Port("", Protocol.UDP, 80, 0), "198.18.0.1"),
                        service("late", 3, new Service.Port("", Protocol.TCP, 80, 0), "198.18.0.1"),
                        service("squatter", 4, new Service.Port("", Protocol.TCP, 30080, 0), ModelNode.ADDRESS)));

        assertThat(node.explain("198.18.0.1:80"))
                .extracting(Explanation::service)
                .containsExactly("default/tcp", "default/udp");
        assertThat(node.explain("127.0.0.1:30080"))
                .extracting(Explanation::service)
                .containsExactly("default/tcp");
        assertThat(node.explain(ModelNode.ADDRESS + ":30080"))
                .extracting(Explanation::service)
                .containsExactly("default/squatter");
        assertThat(node.explain("default/late").getFirst().problems())
                .containsExactly("TCP 198.18.0.1:80 is not served for this Service, because default/tcp has it");
        assertThatThrownBy(() -> node.explain("192.168.0.2:30080"))
                .hasMessageEndingWith("the port is a node port of default/tcp");
        assertThatThrownBy(() -> node.explain("default/other"))
                .hasMessageStartingWith("this node serves no Service default/other");
    }

    @Test
    void aRuleThatPacketsCannotReachIsMissing() throws UnanswerableException {
        ModelNode node = ModelNode.started(
                tables,
                IntStream.rangeClosed(1, 100)
                        .mapToObj(i -> service("s" + i, i, new Service.Port("", Protocol.TCP, 80, 0)))
                        .toList());
        assertThat(node.explain("default/s7")
                        .getFirst()
                        .families()
                        .getFirst()
                        .kernel()
                        .rules())
                .hasSize(2);

        tables.chains.put("filter KUBE-SERVICES", List.of());

        assertThat(node.explain("default/s7")
                        .getFirst()
                        .families()
                        .getFirst()
                        .kernel()
                        .missing())
                .singleElement()
                .asString()
                .contains("default/s7 has no endpoints");
    }

    @Test
    void rulesInAnotherOrderAreADifference() throws UnanswerableException {
        ObjectName name = new ObjectName("default", "web");
        Endpoint pod =
                new Endpoint(IpAddress.parse("10.244.0.1"), Endpoint.Condition.READY, "there", List.of(), List.of());
        ModelNode node = ModelNode.started(
                tables,
                List.of(
                        service("web", 1, new Service.Port("", Protocol.TCP, 80, 0)),
                        new ClusterEvent.SliceSet(new Slice(
                                name,
                                name,
                                IpFamily.IPV4,
                                List.of(new Slice.Port("", Protocol.TCP, 8080)),
                                List.of(pod),
                                Weight.DEFAULT,
                                null))));
        String chain = "nat " + tables.rules("nat KUBE-SERVICES").getFirst().target();

        tables.chains.put(chain, tables.rules(chain).reversed());

        assertThat(node.explain("default/web")
                        .getFirst()
                        .families()
                        .getFirst()
                        .kernel()
                        .unexpected())
                .hasSize(2)
                .allMatch(line -> line.endsWith("# out of order"));
    }

    @Test
    void aPlanThatMayBeStaleIsAProblem() throws UnanswerableException {
        ModelNode node =
                ModelNode.started(tables, List.of(service("web", 1, new Service.Port("", Protocol.TCP, 80, 0))));
        assertThat(node.explain("default/web").getFirst().problems()).isEmpty();

        node.sourceIsUp = false;

        assertThat(node.explain("default/web").getFirst().problems())
                .singleElement()
                .asString()
                .contains("may be stale");
    }

    @Test
    void beforeTheListsAreCompleteNoServiceIsSaidToBeAbsent() {
        assertThatThrownBy(() -> new ModelNode(tables).explain("default/web"))
                .hasMessageContaining("has not read the Services yet");
    }

    private static ClusterEvent service(String name, int number, Service.Port port, String... externalIps) {
        return new ClusterEvent.ServiceSet(new Service(
                new ObjectName("default", name),
                "",
                Instant.ofEpochSecond(number),
                List.of(port),
                List.of(IpAddress.parse("10.96.0." + number)),
                Stream.of(externalIps).map(IpAddress::parse).toList(),
                List.of(),
                SourceRanges.ANYONE,
                TrafficPolicy.CLUSTER,
                TrafficPolicy.CLUSTER,
                0,
                0,
                ""));
    }
}
