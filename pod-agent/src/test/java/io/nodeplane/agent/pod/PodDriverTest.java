package io.nodeplane.agent.pod;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.agent.spec.TestPods;
import io.nodeplane.provider.PodProvider;
import io.nodeplane.provider.ProviderException;
import io.nodeplane.provider.ProviderNode;
import io.nodeplane.provider.ProviderPod;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The order of the calls that a provider gets. */
@Timeout(30)
class PodDriverTest {
    private static final NodePod POD = TestPods.pod("containers: [{name: main, image: x}]");

    private volatile String failingCall = "";
    private volatile Instant now = Instant.EPOCH;
    private final BlockingQueue<String> calls = new LinkedBlockingQueue<>();
    private final Queue<ProviderException> failures = new ConcurrentLinkedQueue<>();

    @Test
    void aPodIsStoppedAndHasEndedBeforeItIsDeleted() throws InterruptedException {
        PodDriver driver = start(DesiredPod.toRun(POD), false);
        assertThat(calls.take()).isEqualTo("create");

        driver.pod().follow(DesiredPod.toRemove(POD));
        assertThat(calls.take()).isEqualTo("stop");
        assertThat(calls.poll(200, TimeUnit.MILLISECONDS)).isNull();
        driver.pod().report(TestPods.parse("phase: Succeeded", PodStatus.class));
        assertThat(calls.take()).isEqualTo("delete");
    }

    @Test
    void aCreateThatMayPassIsRepeatedAndAFinalOneIsNot() throws InterruptedException {
        failures.addAll(List.of(ProviderException.unavailable("busy"), ProviderException.rejected("over quota")));

        PodDriver driver = start(DesiredPod.toRun(POD), false);

        assertThat(List.of(calls.take(), calls.take(), calls.take())).containsExactly("create", "create", "delete");
        assertThat(driver.pod().ending().orElseThrow().message()).contains("over quota");
    }

    @Test
    void aDanglingPodIsDeletedWithoutBeingCreated() throws InterruptedException {
        var _ = start(DesiredPod.toRemove(NodePod.orphan("uid-2", "", "")), true);

        assertThat(calls.take()).isEqualTo("delete");
    }

    @Test
    void aPodWhoseStopKeepsFailingIsDeletedAfterItsGracePeriodAndTheOvertime() throws InterruptedException {
        PodDriver driver = start(DesiredPod.toRun(POD), false);
        assertThat(calls.take()).isEqualTo("create");
        failingCall = "stop";

        driver.pod().follow(DesiredPod.toRemove(POD));
        assertThat(List.of(calls.take(), calls.take())).containsExactly("stop", "stop");
        now = now.plusSeconds(61);

        String call = calls.take();
        assertThat(call.equals("stop") ? calls.take() : call).isEqualTo("delete");
    }

    @Test
    void aTerminatingPodKeepsItsGracePeriodThroughARestartAndAFailedCreate() throws InterruptedException {
        failures.add(ProviderException.unavailable("busy"));

        var _ = start(DesiredPod.toRemove(POD), true);

        assertThat(List.of(calls.take(), calls.take(), calls.take())).containsExactly("create", "create", "stop");
    }

    @Test
    void aPodThatEndedInTimeWhileTheAgentWasDownIsNotPastItsDeadline() throws InterruptedException {
        Pod late = TestPods.pod("{activeDeadlineSeconds: 60, containers: [{name: main, image: x}]}")
                .object();
        late.setStatus(TestPods.parse("{phase: Running, startTime: '1970-01-01T00:00:00Z'}", PodStatus.class));
        now = now.plusSeconds(70);
        PodDriver driver = new PodDriver(
                DesiredPod.toRun(NodePod.of(late, Origin.API)),
                true,
                new Recording(),
                PodContext.standalone(true, List.of(), _ -> {}, () -> now),
                () -> {});

        driver.start();

        assertThat(calls.take()).isEqualTo("create");
        assertThat(calls.poll(200, TimeUnit.MILLISECONDS)).isNull();
        assertThat(driver.pod().ending()).isEmpty();
    }

    private PodDriver start(DesiredPod desired, boolean listed) {
        PodDriver driver = new PodDriver(
                desired,
                listed,
                new Recording(),
                PodContext.standalone(false, List.of("192.0.2.1"), _ -> {}, () -> now),
                () -> {});
        driver.start();
        return driver;
    }

    private final class Recording implements PodProvider {
        @Override
        public String name() {
            return "recording";
        }

        @Override
        public void start(ProviderNode node) {}

        @Override
        public void create(ProviderPod pod) throws ProviderException {
            record("create");
        }

        @Override
        public void update(ProviderPod pod) throws ProviderException {
            record("update");
        }

        @Override
        public void stop(String uid, Duration grace) throws ProviderException {
            record("stop");
        }

        @Override
        public void delete(String uid) throws ProviderException {
            record("delete");
        }

        @Override
        public List<ObjectMeta> list() {
            return List.of();
        }

        private void record(String call) throws ProviderException {
            ProviderException failure =
                    call.equals(failingCall) ? ProviderException.unavailable("broken") : failures.poll();
            calls.add(call);
            if (failure != null) {
                throw failure;
            }
        }
    }
}
