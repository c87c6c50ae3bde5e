package io.nodeplane.nftables.mode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Comparison;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.core.sync.FormerRoutes;
import io.nodeplane.core.sync.PlanRejection;
import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.NftChain;
import io.nodeplane.nftables.rule.NftSet;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NftablesBackendTest {
    private static final NodePolicy POLICY = TestPlans.policy(IpFamily.IPV4, false);
    private static final NftSet SLOTS =
            new Sets(IpFamily.IPV4, false).slots(Balancer.plain().getFirst());

    private final ModelTable table = new ModelTable(IpFamily.IPV4);
    private final NftablesBackend backend = TestPlans.backend(table);
    private final Dataplane dataplane = backend.dataplane(backend, table);

    @Test
    void chainsAndSetsDoNotFollowTheNumberOfServices() throws IOException {
        ModelTable large = new ModelTable(IpFamily.IPV4);
        backend.reconcile(POLICY, services(1));
        TestPlans.backend(large).reconcile(POLICY, services(500));

        assertThat(large.commits).hasSize(1);
        assertThat(large.listing())
                .hasSize(table.listing().size()
                        - table.elements().size()
                        + large.elements().size());
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 60})
    void oneEndpointOfALargeServiceChangesFewElementsAndNoRule(int affinity) throws IOException {
        ServicePlan before = TestPlans.plain(1, affinity, "", IntStream.range(0, 20_000));
        ServicePlan after = TestPlans.plain(1, affinity, "", IntStream.range(1, 20_000));
        backend.reconcile(POLICY, List.of(before));
        List<String> listed = table.listing();

        backend.update(List.of(new PlanChange(before, after)));

        assertThat(table.commits.getLast()).hasOnlyElementsOfTypes(Edit.AddElements.class, Edit.DeleteElements.class);
        assertThat(table.listing().stream().filter(Predicate.not(new HashSet<>(listed)::contains)))
                .hasSizeLessThan(100);
    }

    @Test
    void aRestartWritesNothingAndNamesTheUdpFrontendsThatHaveGone() throws IOException {
        backend.reconcile(POLICY, services(3));

        assertThat(TestPlans.backend(table).reconcile(POLICY, services(3))).isEmpty();
        assertThat(table.commits).hasSize(1);
        assertThat(TestPlans.backend(table).reconcile(POLICY, services(2)))
                .containsExactly(IpPort.parse("10.1.0.2:53"));
    }

    @Test
    void aDeletedElementIsPutBackWithoutListingAnySet() throws IOException {
        backend.reconcile(POLICY, services(100));
        Element lost = table.elements().getLast();
        table.editAsAnother(new Edit.DeleteElements(lost.set(), List.of(lost)));

        backend.reconcile(POLICY, services(100));

        assertThat(table.commits.getLast()).containsExactly(new Edit.AddElements(lost.set(), List.of(lost)));
        assertThat(table.dumps).isZero();
    }

    @Test
    void aRestartWritesAVeryLongMapAfreshAndKeepsEveryOtherSet() throws IOException {
        List<ServicePlan> plans = IntStream.rangeClosed(0, NftablesBackend.LONGEST_SET_TO_LIST / 1000)
                .mapToObj(number -> TestPlans.plain(number, number == 0 ? 60 : 0, "", IntStream.range(0, 1001)))
                .toList();
        backend.reconcile(POLICY, plans);
        Set<Element> written = Set.copyOf(table.elementsOf(List.of(SLOTS)));
        table.editAsAnother(new Edit.AddElements(SLOTS, List.of(new Element(SLOTS, 1, 17, 53, 0, 2, 53))));

        TestPlans.backend(table).reconcile(POLICY, plans);

        assertThat(table.commits.getLast())
                .filteredOn(Edit.DeleteSet.class::isInstance)
                .containsExactly(new Edit.DeleteSet(SLOTS.name()));
        assertThat(table.elementsOf(List.of(SLOTS)).equals(written)).isTrue();
    }

    @Test
    void changesGoOnWhileLostNotificationsAreMadeUpFor() throws IOException {
        List<Runnable> background = new ArrayList<>();
        NftablesBackend busy = TestPlans.backend(table, background::add);
        busy.reconcile(POLICY, services(2));
        table.editUnheard(new Edit.AddElements(SLOTS, List.of(new Element(SLOTS, 1, 17, 53, 0, 2, 53))));
        ServicePlan third = services(3).getLast();

        assertThat(busy.runPeriodicWork()).isFalse();
        busy.update(List.of(new PlanChange(ServicePlan.none(third.name()), third)));
        assertThat(table.dumps).isZero();
        background.forEach(Runnable::run);
        assertThat(busy.runPeriodicWork()).isTrue();
        busy.reconcile(POLICY, services(3));

        ModelTable cold = new ModelTable(IpFamily.IPV4);
        TestPlans.backend(cold).reconcile(POLICY, services(3));
        assertThat(table.listing()).isEqualTo(cold.listing());
        assertThat(busy.runPeriodicWork()).isFalse();
    }

    @Test
    void rulesThatGoUnheardAreRepairedWhileAListingIsStillRunning() throws IOException {
        NftablesBackend busy = TestPlans.backend(table, _ -> {});
        busy.reconcile(POLICY, services(2));
        List<String> written = table.listing();
        table.foreignEdits().lostTrack();
        assertThat(busy.runPeriodicWork()).isFalse();

        table.editUnheard(new Edit.FlushRules());

        assertThat(busy.runPeriodicWork()).isTrue();
        busy.reconcile(POLICY, services(2));
        assertThat(table.listing()).isEqualTo(written);
        assertThat(busy.runPeriodicWork()).isFalse();
    }

    @Test
    void aChangeThatNeedsNewRulesLeavesThoseOfAKubeProxyThatHasJustTakenOver() throws IOException {
        backend.reconcile(POLICY, List.of());
        table.editAsAnother(new Edit.AddChain(NftChain.of("services", List.of())));
        ServicePlan plan = services(1).getFirst();

        assertThatIOException()
                .isThrownBy(() -> backend.update(List.of(new PlanChange(ServicePlan.none(plan.name()), plan))));
        assertThat(table.commits).hasSize(1);
    }

    @Test
    void aRefusedChangeIsMadeUpForWithoutListingAnySet() throws IOException {
        backend.reconcile(POLICY, services(1));
        ServicePlan plan = services(2).getLast();
        table.refused = _ -> true;
        assertThatIOException()
                .isThrownBy(() -> backend.update(List.of(new PlanChange(ServicePlan.none(plan.name()), plan))));
        table.refused = _ -> false;

        backend.reconcile(POLICY, services(2));

        assertThat(dataplane.inspector().compare(POLICY, plan).differs()).isFalse();
        assertThat(table.dumps).isZero();
    }

    @ParameterizedTest
    @CsvSource({"1, 1", "120, 120", "121, 180", "3600, 3600", "3601, 4200", "10800, 10800", "86400, 86400"})
    void timeoutsAreRoundedUpToFewValues(int asked, int given) {
        assertThat(new Group.Timeout(Balancer.plain().getFirst(), asked).seconds())
                .isEqualTo(given);
    }

    @Test
    void aServiceThatNeedsAMissingModuleIsTheOnlyOneRefused() throws IOException {
        table.refused = needing("nft_hash");
        List<ServicePlan> plans = new ArrayList<>(services(9));
        ServicePlan hashed = TestPlans.plain(20, 0, "mh", IntStream.range(0, 3));
        plans.add(4, hashed);

        assertThat(dataplane.validator().findRefused(POLICY, plans, Duration.ofMinutes(1)))
                .containsOnlyKeys(hashed.name())
                .allSatisfy((_, refusal) -> assertThat(refusal).isInstanceOf(PlanRejection.Certain.class));
    }

    @Test
    void aKernelThatRefusesEverythingBlamesNoService() {
        table.refused = _ -> true;

        assertThatIOException()
                .isThrownBy(() -> dataplane.validator().findRefused(POLICY, services(2), Duration.ofMinutes(1)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"nft_numgen", "nft_masq", "nft_ct", "nft_fib_ipv4", "nft_reject_ipv4", "nft_nat"})
    void theCheckNamesAMissingModule(String module) {
        table.refused = needing(module);

        assertThat(new KernelCheck(table, new Sets(IpFamily.IPV4, false))
                        .essentials()
                        .orElseThrow()
                        .cause())
                .contains(module);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 60})
    void theRoutesOfAnEarlierProcessCanBeReadBack(int affinity) throws IOException {
        ServicePlan plan = TestPlans.plain(1, affinity, "", IntStream.of(5, 6));
        backend.reconcile(POLICY, List.of(plan));

        FormerRoutes routes = dataplane
                .validator()
                .readFormerRoutes(plan.ports())
                .get(plan.ports().getFirst().name());

        assertThat(routes.cluster())
                .containsExactlyInAnyOrder(IpPort.parse("10.244.0.5:53"), IpPort.parse("10.244.0.6:53"));
        assertThat(routes.affinity()).isEqualTo(affinity > 0);
    }

    @Test
    void explainShowsAMissingElementAndASlotTooMany() throws IOException {
        ServicePlan plan = TestPlans.plain(1, 0, "", IntStream.of(5));
        backend.reconcile(POLICY, List.of(plan));
        assertThat(dataplane.inspector().compare(POLICY, plan).differs()).isFalse();
        Sets sets = new Sets(IpFamily.IPV4, false);
        NftSet slots = sets.slots(Balancer.plain().getFirst());
        table.editAsAnother(
                new Edit.DeleteElements(sets.clusterIps(), List.of(new Element(sets.clusterIps(), 0x0a010001))));
        table.editAsAnother(
                new Edit.AddElements(slots, List.of(new Element(slots, 0x0a010001, 17, 53, 1, 0x0a000009, 99))));

        Comparison comparison = dataplane.inspector().compare(POLICY, plan);

        assertThat(comparison.missing()).containsExactly("add element ip kube-proxy np-cluster-ips { 10.1.0.1 }");
        assertThat(comparison.unexpected())
                .containsExactly(
                        "add element ip kube-proxy np-address-slots { 10.1.0.1 . udp . 53 . 1 : 10.0.0.9 . 99 }");
    }

    private static Predicate<Edit> needing(String module) {
        return edit -> edit instanceof Edit.AddRule added
                && added.rule().expressions().stream()
                        .anyMatch(expression -> expression.module().equals(module));
    }

    private static List<ServicePlan> services(int count) {
        return IntStream.range(0, count)
                .mapToObj(number -> TestPlans.plain(number, 0, "", IntStream.range(number, number + 10)))
                .toList();
    }
}
