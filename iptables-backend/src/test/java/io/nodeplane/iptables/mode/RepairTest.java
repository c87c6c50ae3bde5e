package io.nodeplane.iptables.mode;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.rule.Rule;
import java.time.Duration;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.api.Test;

/** The engine and the backend on model tables that others edit, or that refuse some rules. */
class RepairTest {
    private final ModelTables tables = new ModelTables(Flavor.NFT);

    @Property(seed = "20261225", tries = 40, shrinking = ShrinkingMode.OFF)
    void whateverWasRefusedOrDamagedTheRulesEndUpAsAColdStarts(@ForAll long seed) {
        History history = new History(seed);
        ModelTables lived = new ModelTables(Flavor.NFT);
        ModelNode node = ModelNode.started(lived, List.of());
        for (int step = 0; step < 12; step++) {
            String refused =
                    List.of("10.244.0.3:", "-m recent", "-m sctp", "nothing").get(history.below(4));
            lived.refuses = line -> line.contains(refused);
            node.sync(history.next());
            if (history.oneIn(3)) {
                List<String> ours = List.copyOf(lived.chains.keySet());
                lived.chains.put(ours.get(history.below(ours.size())), List.of());
            }
            if (history.oneIn(5)) {
                node = ModelNode.started(lived, history.state());
            }
            node.idle();
            assertThat(node.isLive()).isTrue();
        }
        lived.refuses = _ -> false;
        node.idle();

        ModelTables cold = new ModelTables(Flavor.NFT);
        ModelNode.started(cold, history.state());
        assertThat(lived.chains).isEqualTo(cold.chains);
    }

    @Test
    void anIntactKernelIsNeverWritten() {
        History history = new History(1);
        ModelNode node = ModelNode.started(tables, history.next());
        node.sync(history.next());
        tables.restores.clear();

        node.idle();

        assertThat(tables.restores).isEmpty();
    }

    @Test
    void aHookReturnsBehindThePolicyThatItFollowedWhateverItsNewHash() {
        ModelNode node = ModelNode.started(tables, List.of());
        List<Rule> ours = tables.rules("filter FORWARD");
        Rule last = new Rule("-j REJECT");
        tables.chains.put(
                "filter FORWARD",
                Stream.of(List.of(calico("a")), ours, List.of(last))
                        .flatMap(List::stream)
                        .toList());
        node.idle();

        tables.chains.put("filter FORWARD", List.of(calico("b"), last));
        node.idle();

        assertThat(tables.rules("filter FORWARD"))
                .isEqualTo(Stream.of(List.of(calico("b")), ours, List.of(last))
                        .flatMap(List::stream)
                        .toList());
    }

    @Test
    void toolsThatRefuseEverythingAreAFailureAndNotTheServicesFault() {
        tables.refuses = line -> line.startsWith("-A ");
        ModelNode node = ModelNode.started(tables, new History(3).next());

        node.idle();

        assertThat(node.isLive()).isFalse();
        assertThat(node.events).noneMatch(event -> event.reason().equals("ServiceSetAside"));
    }

    @Test
    void aRefusalThatDoesNotRepeatCostsNoServiceItsRules() {
        History history = new History(5);
        ModelNode node = ModelNode.started(tables, List.of());
        AtomicInteger restoresToRefuse = new AtomicInteger(1);
        tables.refuses = line -> line.startsWith("-A KUBE-SVC-") && restoresToRefuse.getAndDecrement() > 0;
        while (restoresToRefuse.get() > 0) {
            node.sync(history.next());
        }
        // Every other one, so that the search narrows down to single Services.
        tables.refuses = line -> line.equals(":KUBE-SVC-TRIAL - [0:0]")
                && tables.restores.size() % 2 == 0
                && restoresToRefuse.getAndDecrement() > -6;

        node.idle();

        assertThat(node.isLive()).isTrue();
        assertThat(node.events).noneMatch(event -> event.reason().equals("ServiceSetAside"));
    }

    @Test
    void aProxyThatCannotMendAFlushStopsBeingLiveLongBeforeItsUsualPatienceEnds() {
        ModelNode node = ModelNode.started(tables, List.of());
        tables.chains.put("nat PREROUTING", List.of());
        tables.commitsLeft = 0;

        node.pass(Duration.ofSeconds(1));
        node.pass(Duration.ofSeconds(5));
        assertThat(node.isLive()).isTrue();
        node.pass(Duration.ofSeconds(6));
        assertThat(node.isLive()).isFalse();

        tables.commitsLeft = Integer.MAX_VALUE;
        node.pass(Duration.ofSeconds(6));
        assertThat(node.isLive()).isTrue();
    }

    @Test
    void aServiceThatHangsTheToolsIsSetAsideButNeverLosesRulesThatItHad() {
        History history = new History(7);
        ModelNode node = ModelNode.started(tables, List.of());
        while (tables.chains.values().stream()
                .flatMap(List::stream)
                .noneMatch(rule -> rule.text().contains("DNAT"))) {
            node.sync(history.next());
        }
        var before = new TreeMap<>(tables.chains);
        tables.hangsOn = line -> line.contains("DNAT");
        tables.commitsLeft = 0;
        tables.chains.put("nat PREROUTING", List.of());
        node.idle(); // So many failures that every Service is tried.

        tables.commitsLeft = Integer.MAX_VALUE;
        node.idle();
        assertThat(tables.chains).isEqualTo(before);

        while (node.events.stream().noneMatch(event -> event.reason().equals("ServiceSetAside"))) {
            node.sync(history.next());
            node.sync(List.of());
        }
        node.idle();
        assertThat(node.isLive()).isTrue();
    }

    private static Rule calico(String hash) {
        return new Rule("-m comment --comment \"cali:" + hash + "\" -j cali-FORWARD");
    }
}
