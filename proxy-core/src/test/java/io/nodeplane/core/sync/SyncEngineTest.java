package io.nodeplane.core.sync;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.event.ProxyEventRecorder;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.core.plan.ServicePlan;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SyncEngineTest {
    private static final Duration SYNC_PERIOD = Duration.ofSeconds(30);
    private static final ProxySettings SETTINGS = new ProxySettings(
            "here",
            Optional.empty(),
            Optional.empty(),
            new LocalDetector.ClusterCidr(List.of()),
            false,
            14,
            List.of(),
            false,
            true,
            true);

    private final AtomicLong now = new AtomicLong();
    private final ProxyHealth health =
            new ProxyHealth(Set.of(IpFamily.values()), SYNC_PERIOD.multipliedBy(2), now::get);
    private final PrometheusRegistry registry = new PrometheusRegistry();
    private final SyncMetrics metrics = new SyncMetrics(registry);
    private final EventQueue queue = new EventQueue(health, metrics);
    private final Kernel v4 = new Kernel();
    private final Kernel v6 = new Kernel();
    private final List<SyncObserver.Applied> observed = new ArrayList<>();
    private final SyncContext context = new SyncContext(
            health, metrics, new ProxyEventRecorder("here", _ -> {}), SYNC_PERIOD, Runnable::run, now::get, now::get);
    private final SyncEngine engine = new SyncEngine(
            SETTINGS,
            List.of(
                    new FamilySync(IpFamily.IPV4, v4.dataplane(), List.of(), List.of(observed::add), context),
                    new FamilySync(IpFamily.IPV6, v6.dataplane(), List.of(), List.of(), context)),
            Set::of,
            context);

    @Test
    void nothingIsWrittenUntilTheListsAreCompleteAndWaitingForThemIsHealthy() {
        sync(service("a", 1));
        pass(Duration.ofHours(1));
        assertThat(v4.calls).isEmpty();
        assertThat(health.isLive()).isTrue();
        assertThat(health.isReady()).isFalse();

        sync(service("b", 2), new ClusterEvent.Listed());

        assertThat(v4.calls).containsExactly("reconcile [a, b]");
        assertThat(health.isReady()).isTrue();
    }

    @Test
    void aChangeReachesTheBackendAloneAndARepeatNotAtAll() {
        sync(service("a", 1), service("b", 2), new ClusterEvent.Listed());

        assertThat(sync(service("b", 3))).isTrue();
        assertThat(sync(service("b", 3), new ClusterEvent.ServiceGone(new ObjectName("default", "unknown"))))
                .isFalse();

        assertThat(v4.calls).containsExactly("reconcile [a, b]", "update [b]");
        assertThat(v6.calls).containsExactly("reconcile []");
    }

    @Test
    void afterAFailureTheKernelIsReadBackAndObserversMissNothing() {
        sync(service("a", 1), new ClusterEvent.Listed());
        v4.broken = true;
        sync(new ClusterEvent.ServiceGone(new ObjectName("default", "a")));
        v4.broken = false;

        assertThat(sync(service("b", 2))).as("a retry before its time").isFalse();
        pass(engine.idleTime());

        assertThat(v4.calls).containsExactly("reconcile [a]", "update [a]", "reconcile [b]");
        assertThat(observed.getLast().changes())
                .extracting(change -> change.after().isNone())
                .containsExactly(true, false);
    }

    @Test
    void aFailingFamilyTurnsUnhealthyButHoldsUpNoOther() {
        v6.broken = true;
        sync(new ClusterEvent.Listed());
        sync(service("a", 1));
        assertThat(v4.calls).endsWith("update [a]");

        pass(SYNC_PERIOD);
        assertThat(health.isLive()).isTrue();
        pass(SYNC_PERIOD);
        assertThat(health.isLive()).isFalse();

        v6.broken = false;
        pass(SYNC_PERIOD);
        assertThat(health.isLive()).isTrue();
    }

    @Test
    void aSlowAuditIsPacedToUnderOnePercentForEachFamily() {
        v4.onAudit = () -> now.addAndGet(Duration.ofSeconds(1).toNanos());
        sync(new ClusterEvent.Listed());

        for (int second = 0; second < 3600; second++) {
            pass(Duration.ofSeconds(1));
        }

        assertThat(v4.audits).isBetween(25, 35);
        assertThat(v6.audits).isBetween(110, 125);
    }

    @Test
    void oneSlowAuditDoesNotPutTheNextOneOff() {
        v4.onAudit = () ->
                now.addAndGet(Duration.ofMillis(v4.audits == 2 ? 5000 : 10).toNanos());
        sync(new ClusterEvent.Listed());

        for (int second = 0; second < 100; second++) {
            pass(Duration.ofSeconds(1));
        }

        assertThat(v4.audits).isEqualTo(3);
    }

    @Test
    void aSyncThreadThatHangsTurnsUnhealthy() {
        sync(new ClusterEvent.Listed());

        queue.accept(List.of(service("a", 1)));
        now.addAndGet(SYNC_PERIOD.multipliedBy(2).toNanos());

        assertThat(health.isLive()).isFalse();
    }

    @Test
    void aClusterIpReusedBeforeItsOldOwnersDeleteArrivesPassesOn() {
        sync(service("a-old", 1), new ClusterEvent.Listed());
        assertThat(sync(service("b-new", 1))).isFalse();

        sync(new ClusterEvent.ServiceGone(new ObjectName("default", "a-old")));

        assertThat(v4.calls).endsWith("update [a-old, b-new]");
    }

    @Test
    void onlyTheLatestVersionOfAnObjectWaits() {
        queue.accept(List.of(service("a", 1), service("a", 2), new ClusterEvent.Listed()));

        assertThat(queue.drain()).containsExactly(service("a", 2), new ClusterEvent.Listed());
    }

    @Test
    void aSlicesTriggerTimeCannotStopTheEngine() {
        ObjectName name = new ObjectName("default", "a");
        Slice slice = new Slice(
                name, name, IpFamily.IPV4, List.of(), List.of(), Weight.DEFAULT, Instant.parse("9999-01-01T00:00:00Z"));

        sync(service("a", 1), new ClusterEvent.SliceSet(slice), new ClusterEvent.Listed());

        assertThat(health.isReady()).isTrue();
    }

    @Test
    void eachTriggerIsTimedOnceEvenIfItsSliceComesBeforeTheService() {
        ObjectName name = new ObjectName("default", "a");
        Instant triggered = Instant.now().plusSeconds(1); // Only those after the start count.
        sync(new ClusterEvent.Listed());

        sync(new ClusterEvent.SliceSet(
                new Slice(name, name, IpFamily.IPV4, List.of(), List.of(), Weight.DEFAULT, triggered)));
        sync(
                service("a", 1),
                new ClusterEvent.SliceSet(
                        new Slice(name, name, IpFamily.IPV4, List.of(), List.of(), Weight.parse("2"), triggered)));

        HistogramSnapshot programming =
                (HistogramSnapshot) registry.scrape("kubeproxy_network_programming_duration_seconds"::equals)
                        .get(0);
        assertThat(programming.getDataPoints())
                .extracting(point -> point.getCount())
                .containsExactly(1L, 0L);
    }

    @ParameterizedTest
    @CsvSource({
        "1, true, 0, 5",
        "80, false, 0, 0",
        "80, true, 0, 80",
        "9000, true, 0, 1000",
        "80, false, 2000, 2000",
        "80, true, 50, 80"
    })
    void theNextSyncWaitsOnlyIfChangesKeepComing(long took, boolean more, long minimum, long pause) {
        assertThat(Debounce.pauseAfter(Duration.ofMillis(took), more, Duration.ofMillis(minimum)))
                .hasMillis(pause);
    }

    private boolean sync(ClusterEvent... events) {
        queue.accept(List.of(events));
        return engine.syncProxyRules(queue.drain());
    }

    private void pass(Duration time) {
        now.addAndGet(time.toNanos());
        engine.runPeriodicWork();
        engine.syncProxyRules(queue.drain());
    }

    private static ClusterEvent service(String name, int host) {
        return new ClusterEvent.ServiceSet(new Service(
                new ObjectName("default", name),
                "",
                Instant.EPOCH,
                List.of(new Service.Port("", Protocol.TCP, 80, 0)),
                List.of(IpAddress.parse("10.96.0." + host)),
                List.of(),
                List.of(),
                SourceRanges.ANYONE,
                TrafficPolicy.CLUSTER,
                TrafficPolicy.CLUSTER,
                0,
                0,
                ""));
    }

    private static final class Kernel implements Backend, DriftDetector, PlanValidator {
        final List<String> calls = new ArrayList<>();
        boolean broken;
        int audits;
        Runnable onAudit = () -> {};

        @Override
        public Set<IpPort> reconcile(NodePolicy policy, Collection<ServicePlan> plans) throws IOException {
            note("reconcile", plans.stream());
            return Set.of();
        }

        @Override
        public void update(List<PlanChange> changes) throws IOException {
            note("update", changes.stream().map(PlanChange::after));
        }

        @Override
        public Optional<Audit> quickCheck() {
            return Optional.empty();
        }

        @Override
        public Audit audit() {
            return () -> {
                audits++;
                onAudit.run();
                return Optional::empty;
            };
        }

        @Override
        public Map<ObjectName, PlanRejection> findRefused(
                NodePolicy policy, Collection<ServicePlan> plans, Duration budget) {
            return Map.of();
        }

        @Override
        public Map<PortName, FormerRoutes> readFormerRoutes(List<PortPlan> ports) {
            return Map.of();
        }

        Dataplane dataplane() {
            return new Dataplane(this, this, this, (_, _) -> Comparison.NOTHING);
        }

        private void note(String call, Stream<ServicePlan> plans) throws IOException {
            calls.add(
                    call + " " + plans.map(plan -> plan.name().name()).sorted().toList());
            if (broken) {
                throw new IOException("injected");
            }
        }
    }
}
