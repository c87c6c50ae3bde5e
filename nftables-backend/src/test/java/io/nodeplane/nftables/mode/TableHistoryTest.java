package io.nodeplane.nftables.mode;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.NftChain;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** After any history of changes, failures, restarts and other programs' edits, the table equals a cold start's. */
class TableHistoryTest {
    private final Map<ObjectName, ServicePlan> plans = new HashMap<>();
    private ModelTable table;
    private NftablesBackend backend;
    private NodePolicy policy;

    static IntStream seeds() {
        return IntStream.range(0, 12);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void historyEqualsColdStart(int seed) throws IOException {
        Random random = new Random(seed);
        table = new ModelTable(seed % 2 == 0 ? IpFamily.IPV4 : IpFamily.IPV6);
        backend = TestPlans.backend(table);
        policy = TestPlans.policy(table.family(), false);
        reconcile();
        for (int step = 0; step < 40; step++) {
            switch (random.nextInt(10)) {
                case 0 -> {
                    changes(random);
                    backend = TestPlans.backend(table);
                    reconcile();
                }
                case 1 -> {
                    table.refused = _ -> random.nextBoolean();
                    assertThatNoException().isThrownBy(() -> updateOrReconcile(changes(random)));
                }
                case 2, 3 -> {
                    table.editAsAnother(damage(random));
                    assertThat(backend.quickCheck()).isPresent();
                    assertThat(backend.runPeriodicWork()).isFalse();
                    changes(random);
                    reconcile();
                }
                case 4 -> {
                    policy = TestPlans.policy(table.family(), random.nextBoolean());
                    reconcile();
                }
                case 5 -> {
                    table.editUnheard(damage(random));
                    updateOrReconcile(changes(random));
                    while (!backend.runPeriodicWork()) {
                        Thread.onSpinWait();
                    } // Until the pause after the last listing is over.
                    reconcile();
                }
                default -> backend.update(changes(random));
            }
            ModelTable cold = new ModelTable(table.family());
            TestPlans.backend(cold).reconcile(policy, plans.values());
            assertThat(table.listing()).as("step %d", step).isEqualTo(cold.listing());
            assertThat(backend.quickCheck()).isEmpty();
        }
        assertThat(table.commits)
                .as("each was made in place")
                .noneMatch(edits -> edits.contains(new Edit.DeleteTable()));
    }

    private void reconcile() throws IOException {
        backend.reconcile(policy, plans.values());
    }

    private void updateOrReconcile(List<PlanChange> changes) throws IOException {
        try {
            backend.update(changes);
            table.refused = _ -> false;
        } catch (NetlinkException e) {
            table.refused = _ -> false;
            reconcile();
        }
    }

    private List<PlanChange> changes(Random random) {
        return random.ints(1 + random.nextInt(3), 0, 8)
                .distinct()
                .mapToObj(number -> TestPlans.random(table.family(), number, random))
                .map(plan -> new PlanChange(
                        requireNonNullElse(
                                plan.isNone() ? plans.remove(plan.name()) : plans.put(plan.name(), plan),
                                ServicePlan.none(plan.name())),
                        plan))
                .toList();
    }

    private Edit damage(Random random) {
        List<Element> elements = table.elements();
        if (elements.isEmpty()) {
            return new Edit.FlushRules();
        }
        Element one = elements.get(random.nextInt(elements.size()));
        int[] stray = one.words().clone();
        stray[0] = 99;
        return switch (random.nextInt(6)) {
            case 0 -> new Edit.DeleteTable();
            case 1 -> new Edit.FlushRules();
            case 2 -> new Edit.AddChain(NftChain.of("theirs", List.of()));
            case 3 -> new Edit.AddElements(one.set(), List.of(new Element(one.set(), stray)));
            default -> new Edit.DeleteElements(one.set(), List.of(one));
        };
    }
}
