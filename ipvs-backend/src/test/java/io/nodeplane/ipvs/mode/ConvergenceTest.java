package io.nodeplane.ipvs.mode;

import static io.nodeplane.ipvs.mode.TestService.DNS;
import static io.nodeplane.ipvs.mode.TestService.POD_A;
import static io.nodeplane.ipvs.mode.TestService.POD_B;
import static io.nodeplane.ipvs.mode.TestService.SHOP;
import static io.nodeplane.ipvs.mode.TestService.WEB;
import static io.nodeplane.ipvs.mode.TestService.all;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.ipvs.kernel.IpvsEdit;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.kernel.Scheduling;
import io.nodeplane.ipvs.mode.ModelKernel.Fault;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** However the kernel got where it is, it ends up as a new node's would. */
class ConvergenceTest {
    private static final List<ClusterEvent> BEFORE =
            all(WEB.backedBy(POD_A), DNS.backedBy(POD_A), SHOP.backedBy(POD_A, POD_B));
    private static final TestService GAME = new TestService(4, Protocol.UDP, true);
    private static final List<ClusterEvent> AFTER = all(WEB.backedBy(POD_B), DNS.backedBy(POD_B), GAME.backedBy(POD_B));
    private static final List<ClusterEvent> CHANGE = all(SHOP.deleted(), AFTER);

    @Test
    void aLoadBalancerGetsAServerForEachFrontendAndItsAddressIsNotBound() {
        ModelKernel kernel = ModelNode.coldStart(IpFamily.IPV4, SHOP.backedBy(POD_A, POD_B));

        assertThat(kernel.ipvs.servers.keySet())
                .allSatisfy(key -> assertThat(kernel.ipvs.weights(key)).isEqualTo(Map.of(POD_A, 1, POD_B, 1)))
                .map(key -> key.at().toString())
                .containsExactlyInAnyOrder("10.96.0.3:80", "192.168.0.1:30003", "246.18.0.3:80");
        assertThat(kernel.links.bound).map(IpAddress::toString).containsExactly("10.96.0.3", "246.18.0.3");
        assertThat(kernel.sets.entries("KUBE-CLUSTER-IP")).containsExactly("10.96.0.3,6:80");
        assertThat(kernel.sets.entries("KUBE-NODE-PORT-TCP")).containsExactly("30003");
        assertThat(kernel.sets.entries("KUBE-NP-ALIASED")).containsExactly("198.18.0.3,6:80");
        assertThat(kernel.sets.entries("KUBE-LOAD-BALANCER-SOURCE-CIDR"))
                .containsExactly("198.18.0.3,6:80,172.16.0.0/12");
        assertThat(kernel.sets.entries("KUBE-LOOP-BACK"))
                .containsExactly("10.244.0.1,6:8080,10.244.0.1", "10.244.0.2,6:8080,10.244.0.2");
    }

    @Property(seed = "20261229", tries = 30, shrinking = ShrinkingMode.OFF)
    void afterEachStepOfAnyHistoryTheKernelEqualsAColdStart(@ForAll long seed, @ForAll IpFamily family)
            throws IOException {
        History history = new History(seed, family);
        ModelKernel lived = new ModelKernel(family);
        ModelNode node = ModelNode.started(lived, List.of());
        for (int step = 0; step < 20; step++) {
            node.sync(history.next());
            settle(node);

            assertSame(lived, ModelNode.coldStart(family, history.state()));
            assertThat(node.audit().read().drift()).isEmpty();
        }
    }

    @Property(seed = "20261230", tries = 40, shrinking = ShrinkingMode.OFF)
    void failuresAndRestartsLeaveNoTrace(@ForAll long seed, @ForAll IpFamily family) throws IOException {
        History history = new History(seed, family);
        ModelKernel lived = new ModelKernel(family);
        ModelNode node = ModelNode.started(lived, List.of());
        for (int step = 0; step < 25; step++) {
            if (history.oneIn(3)) {
                lived.failAfter(history.below(40), history.pick(Fault.values()));
            }
            node.sync(history.next());
            lived.heal();
            if (history.oneIn(8)) {
                node = ModelNode.started(lived, history.state());
            }
        }
        node.sync(List.of());
        settle(node);

        assertSame(lived, ModelNode.coldStart(family, history.state()));
    }

    @Property(seed = "20261231", tries = 20, shrinking = ShrinkingMode.OFF)
    void aRestartAdoptsWhatIsThere(@ForAll long seed, @ForAll IpFamily family) {
        History history = new History(seed, family);
        for (int step = 0; step < 10; step++) {
            history.next();
        }
        ModelKernel kernel = ModelNode.coldStart(family, history.state());
        List<String> before = kernel.state();
        Map<Claim, ModelIpvs.Server> servers = Map.copyOf(kernel.ipvs.servers);
        kernel.rules.restores = 0;

        ModelNode.started(kernel, history.state());

        assertThat(kernel.state()).isEqualTo(before);
        assertThat(kernel.ipvs.servers).as("the very same servers").isEqualTo(servers);
        assertThat(kernel.rules.restores).isZero();
    }

    @Property(seed = "20270101", tries = 150, shrinking = ShrinkingMode.OFF)
    void aTakeoverEqualsAColdStartWhereverTheOldProcessStopped(@ForAll long seed, @ForAll IpFamily family)
            throws IOException {
        History history = new History(seed, family);
        ModelKernel lived = new ModelKernel(family);
        ModelNode old = ModelNode.started(lived, List.of());
        for (int step = 0; step < 6; step++) {
            old.sync(history.next());
            settle(old);
        }
        List<String> before = lived.state();
        ModelNode next = ModelNode.standingBy(lived, history.state());
        assertThat(lived.state()).as("after the standby").isEqualTo(before);

        lived.failAfter(history.below(40), Fault.CRASH);
        for (int step = history.below(3); step > 0; step--) {
            List<ClusterEvent> events = history.next();
            old.sync(events);
            next.follow(events);
        }
        lived.heal();
        next.sync(List.of());
        settle(next);

        assertSame(lived, ModelNode.coldStart(family, history.state()));
    }

    @Test
    void aTakeoverReadsOnlyTheRealServersOfServicesThatHaveChangedEvenIfTheyChangedBack() throws IOException {
        ModelKernel kernel = new ModelKernel(IpFamily.IPV4);
        ModelNode old = ModelNode.started(kernel, BEFORE);
        ModelNode next = ModelNode.standingBy(kernel, BEFORE);
        old.sync(WEB.backedBy(POD_B));
        next.follow(WEB.backedBy(POD_B));
        next.follow(WEB.backedBy(POD_A));
        kernel.ipvs.listed.clear();

        next.sync(List.of());

        assertThat(kernel.ipvs.listed).map(key -> key.at().toString()).containsOnly("10.96.0.1:80");
        assertSame(kernel, ModelNode.coldStart(IpFamily.IPV4, BEFORE));
    }

    @Test
    void aTakeoverBindsNoAddressThatTheOldProcessHasMeanwhileMovedToAnAlias() throws IOException {
        ModelKernel kernel = ModelNode.coldStart(IpFamily.IPV4, BEFORE);
        IpPort balancer = IpPort.parse("198.18.0.3:80");
        IpvsKernel firstRelease = kernel.connect();
        firstRelease.link().create();
        firstRelease.link().bind(List.of(balancer.address()));
        firstRelease
                .table()
                .apply(List.of(new IpvsEdit.Add(new Claim(Protocol.TCP, balancer), Scheduling.of("rr", 0))));
        ModelNode old = ModelNode.started(kernel, BEFORE);
        ModelNode next = ModelNode.standingBy(kernel, BEFORE);
        settle(old);

        next.sync(List.of());

        assertSame(kernel, ModelNode.coldStart(IpFamily.IPV4, BEFORE));
    }

    @Test
    void aRestartAndTheAuditsAfterItWriteNothing() {
        ModelKernel kernel = ModelNode.coldStart(IpFamily.IPV4, BEFORE);
        kernel.writes = 0;
        kernel.rules.restores = 0;

        ModelNode.started(kernel, BEFORE).idle();

        assertThat(kernel.writes).isZero();
        assertThat(kernel.rules.restores).isZero();
    }

    @ParameterizedTest
    @EnumSource(Fault.class)
    void aFailureAtAnyWriteOfTheFirstSyncIsMadeGoodByTheNext(Fault fault) {
        ModelKernel cold = ModelNode.coldStart(IpFamily.IPV4, BEFORE);
        assertThat(cold.writes).isGreaterThan(40);
        for (int write = 0; write < cold.writes; write++) {
            ModelKernel kernel = new ModelKernel(IpFamily.IPV4);
            kernel.failAfter(write, fault);
            ModelNode node = ModelNode.started(kernel, BEFORE);
            kernel.heal();

            node.sync(List.of());

            assertSame(kernel, cold);
        }
    }

    @ParameterizedTest
    @EnumSource(Fault.class)
    void aFailureAtAnyWriteOfAnUpdateIsMadeGoodByTheNextSync(Fault fault) throws IOException {
        ModelKernel cold = ModelNode.coldStart(IpFamily.IPV4, AFTER);
        for (int write = writesOfTheChange() - 1; write >= 0; write--) {
            ModelKernel kernel = new ModelKernel(IpFamily.IPV4);
            ModelNode node = ModelNode.started(kernel, BEFORE);
            kernel.failAfter(write, fault);
            node.sync(CHANGE);
            kernel.heal();

            node.sync(List.of());
            node.tendBackend();

            assertSame(kernel, cold);
        }
    }

    @Test
    void afterACrashAtAnyWriteTheNextProcessKnowsEveryLeftoverAsItsOwn() {
        ModelKernel empty = ModelNode.coldStart(IpFamily.IPV4, List.of());
        for (int write = writesOfTheChange() - 1; write >= 0; write--) {
            ModelKernel kernel = new ModelKernel(IpFamily.IPV4);
            ModelNode node = ModelNode.started(kernel, BEFORE);
            kernel.failAfter(write, Fault.CRASH);
            node.sync(CHANGE);
            kernel.heal();

            ModelNode.started(kernel, List.of());

            assertSame(kernel, empty);
        }
    }

    private static int writesOfTheChange() {
        ModelKernel kernel = new ModelKernel(IpFamily.IPV4);
        ModelNode node = ModelNode.started(kernel, BEFORE);
        kernel.writes = 0;
        node.sync(CHANGE);
        assertThat(kernel.writes).isGreaterThan(20);
        return kernel.writes;
    }

    /** A frontend that moves from a bound address to an alias has two stages to pass. */
    private static void settle(ModelNode node) throws IOException {
        node.tendBackend();
        node.tendBackend();
    }

    private static void assertSame(ModelKernel actual, ModelKernel expected) {
        assertThat(actual.state()).containsExactlyElementsOf(expected.state());
        assertThat(actual.rules.describe()).containsExactlyElementsOf(expected.rules.describe());
    }
}
