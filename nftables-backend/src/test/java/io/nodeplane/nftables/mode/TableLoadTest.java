package io.nodeplane.nftables.mode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.rule.NftChain;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TableLoadTest {
    private static final NodePolicy POLICY = TestPlans.policy(IpFamily.IPV4, false);
    private static final Sets SETS = new Sets(IpFamily.IPV4, false);
    private static final int ENDPOINTS = 1000;

    /** Enough for four transactions. The last Service needs sets that no earlier one has. */
    private static final List<ServicePlan> PLANS = IntStream.rangeClosed(
                    0, 3 * TableLoad.ELEMENTS_PER_TRANSACTION / ENDPOINTS)
            .mapToObj(number -> TestPlans.plain(number, number < 30 ? 0 : 60, "", IntStream.range(0, ENDPOINTS)))
            .toList();

    private final ModelTable table = new ModelTable(IpFamily.IPV4);
    private final NftablesBackend backend = TestPlans.backend(table);

    @Test
    void aLargeTableComesInPiecesAndNoPacketMeetsItBeforeTheLast() throws IOException {
        backend.reconcile(POLICY, PLANS);

        assertThat(table.commits).hasSize(4);
        assertThat(table.commits.subList(0, 3))
                .allMatch(edits -> edits.stream().noneMatch(Edit.AddChain.class::isInstance));
        assertHolds(PLANS);
    }

    @Test
    void aLoadThatFailsLeavesNothingAndIsDoneAgain() throws IOException {
        table.refused = Edit.AddRule.class::isInstance;
        assertThatIOException().isThrownBy(() -> backend.reconcile(POLICY, PLANS));
        assertThat(table.listing()).isEmpty();
        table.refused = _ -> false;

        backend.reconcile(POLICY, PLANS);

        assertHolds(PLANS);
    }

    @Test
    void aChainThatAnotherProgramAddsMeanwhileIsNoticedWithoutAListing() throws IOException {
        table.betweenTransactions = Optional.of(new Edit.AddChain(NftChain.of("foreign", List.of())));
        backend.reconcile(POLICY, PLANS);

        assertThat(backend.runPeriodicWork()).isTrue();
        backend.reconcile(POLICY, PLANS);

        assertThat(table.dumps).isZero();
        assertHolds(PLANS);
    }

    @Test
    void aStandbyDoesNotTrustTheSetsOfALoadThatWasCutShort() throws IOException {
        List<ServicePlan> many = IntStream.range(0, 2 * Backend.FEWEST_SERVICES_TO_TRUST)
                .mapToObj(number -> TestPlans.plain(number, 0, "", IntStream.range(0, 20)))
                .toList();
        table.commit(new TableLoad(SETS, POLICY, many).next());
        backend.standBy(POLICY, many);

        backend.reconcile(POLICY, many);

        assertHolds(many);
    }

    @Test
    void aTableThatPacketsMayMeetIsChangedInOneTransaction() throws IOException {
        table.editAsAnother(new Edit.AddTable());
        table.editAsAnother(new Edit.AddChain(NftChain.of("foreign", List.of())));

        backend.reconcile(POLICY, PLANS);

        assertThat(table.commits).hasSize(1);
        assertHolds(PLANS);
    }

    @Test
    void changesGoOnFromALoadThatRepairedAFlush() throws IOException {
        List<ServicePlan> fewer = PLANS.subList(0, PLANS.size() - 1);
        backend.reconcile(POLICY, PLANS.subList(5, 10));
        table.editAsAnother(new Edit.DeleteTable());

        backend.reconcile(POLICY, PLANS);
        backend.update(List.of(
                new PlanChange(PLANS.getLast(), ServicePlan.none(PLANS.getLast().name()))));

        assertHolds(fewer);
    }

    private void assertHolds(List<ServicePlan> plans) throws IOException {
        ModelTable atOnce = new ModelTable(IpFamily.IPV4);
        atOnce.commit(TableLoad.atOnce(SETS, POLICY, plans));
        assertThat(table.listing().equals(atOnce.listing()))
                .as("the table equals one written at once")
                .isTrue();
    }
}
