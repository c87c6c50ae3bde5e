package io.nodeplane.cri.worker;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.pod.DesiredPod;
import io.nodeplane.agent.pod.ManagedPod;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.status.PendingReason;
import io.nodeplane.agent.status.PodTermination;
import io.nodeplane.cri.plan.ContainerView;
import io.nodeplane.cri.plan.PodStatuses;
import io.nodeplane.cri.plan.PodView;
import io.nodeplane.cri.probe.PodProbes;
import io.nodeplane.cri.runtime.ContainerRuntime;
import io.nodeplane.cri.runtime.PodState;
import io.prometheus.metrics.core.datapoints.Timer;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Looks at one pod in the runtime, and tells the agent and the rest of the provider what it sees. */
final class PodObserver {
    /** Most rounds of a starting pod come from the API's echo of its own status, which tells nothing about the runtime. Its watch does. */
    private static final Duration STILL_CURRENT = Duration.ofSeconds(5);

    private final ManagedPod managed;
    private final ContainerRuntime runtime;
    private final TerminationMessages terminationMessages;
    private final Supplier<List<String>> hostIps;
    private final AgentEvents events;
    private final PodMetrics metrics;
    private final InstantSource clock;

    private final Instant firstSeen;
    private final AtomicBoolean outdated = new AtomicBoolean(true);
    private final Set<PendingReason> announced = new HashSet<>();
    private final Set<Runnable> stateListeners = ConcurrentHashMap.newKeySet();
    private volatile PodReport report;
    private boolean recalled;
    private PodState seen = PodState.NOTHING;
    private long seenAtNanos;

    PodObserver(
            ManagedPod managed,
            ContainerRuntime runtime,
            TerminationMessages terminationMessages,
            Supplier<List<String>> hostIps,
            AgentEvents events,
            PodMetrics metrics,
            InstantSource clock) {
        this.runtime = runtime;
        this.terminationMessages = terminationMessages;

        this.hostIps = hostIps;
        this.events = events;
        this.metrics = metrics;
        this.clock = clock;
        this.firstSeen = clock.instant();
        this.managed = managed;
        NodePod pod = managed.desired().pod();
        this.report = new PodReport(pod, PodState.NOTHING, pod.status());
    }

    PodReport report() {
        return report;
    }

    /** The kinds of action are the kubelet's. */
    Timer timeAnAction() {
        String kind = managed.isLeaving() ? "kill" : report.state().sandboxes().isEmpty() ? "create" : "sync";
        return metrics.workerDuration.labelValues(kind).startTimer();
    }

    List<String> hostIps() {
        return hostIps.get();
    }

    /** Returns a callback that unsubscribes. */
    Runnable subscribe(Runnable stateListener) {
        stateListeners.add(stateListener);
        return () -> stateListeners.remove(stateListener);
    }

    /** The runtime may have changed, so the next round must ask it. */
    void outdate() {
        outdated.set(true);
    }

    PodView observe(DesiredPod wanted, PodProbes probes, ReasonCache reasonCache)
            throws IOException, InterruptedException {
        NodePod pod = wanted.pod();
        PodState state = look(pod);
        PodStatus last = recall(wanted, state).orElse(report.status());
        return PodView.of(pod, state, probes.verdicts(), reasonCache.read(), last, clock.instant());
    }

    void publish(
            DesiredPod wanted,
            PodView view,
            boolean released,
            boolean unmounted,
            Optional<String> resizeFailure,
            Optional<PendingReason> obstacle)
            throws IOException, InterruptedException {
        if (view.containers().isEmpty()) {
            report(new PodReport(view.pod(), view.state(), report.status()));
            return;
        }
        PodStatuses statuses = new PodStatuses(
                view,
                runtime.name(),
                hostIps.get(),
                managed.ending(),
                released,
                wanted.gates(),
                wanted.heldResize(),
                resizeFailure);
        PodStatus plain = statuses.status();
        PodStatus status = obstacle.map(why -> announced(why).shownIn(plain)).orElse(plain);
        if ("Running".equals(status.getPhase()) && "Pending".equals(view.last().getPhase())) {
            double seconds = Duration.between(firstSeen, view.now()).toMillis() / 1e3;
            metrics.startDuration.observe(seconds);
        }
        new BackOffEvents(events, view.pod()).between(view.last(), status);
        new ResizeEvents(events.about(view.pod())).between(view.last(), status);
        report(new PodReport(view.pod(), view.state(), status));
        managed.reportWhole(status, !unmounted);
    }

    /** Publishes only the obstacle, for a round that could not observe the pod. The rest of the last status stands. */
    void publishOnly(PendingReason obstacle) {
        PodStatus status = announced(obstacle).shownIn(report.status());
        report(new PodReport(report.pod(), report.state(), status));
        managed.reportWhole(status, true);
    }

    private PendingReason announced(PendingReason obstacle) {
        if (announced.add(obstacle)) {
            events.about(report.pod()).warning(obstacle.reason(), obstacle.message());
        }
        return obstacle;
    }

    private void report(PodReport next) {
        boolean news = !next.state().equals(report.state());
        report = next;
        if (news) {
            stateListeners.forEach(Runnable::run);
        }
    }

    private PodState look(NodePod pod) throws IOException, InterruptedException {
        long now = System.nanoTime();
        if (outdated.getAndSet(false) || now - seenAtNanos > STILL_CURRENT.toNanos()) {
            PodState known = report.state();
            try {
                seen = terminationMessages.addTo(runtime.observe(pod.uid(), known), known, pod);
            } catch (IOException | RuntimeException e) {
                outdate();
                throw e;
            }
            seenAtNanos = now;
        }
        return seen;
    }

    /**
     * After a restart, recovers a static pod's last reported container statuses from its mirror pod, once that arrives.
     */
    private Optional<PodStatus> recall(DesiredPod wanted, PodState state) {
        if (recalled || !wanted.pod().isStatic() || wanted.inApi().isEmpty()) {
            return Optional.empty();
        }
        recalled = true;
        Predicate<ContainerStatus> isCurrent = status -> state.latest(status.getName())
                .filter(attempt -> attempt.id().equals(ContainerView.bareId(status.getContainerID())))
                .isPresent();
        return wanted.inApi()
                .map(Pod::getStatus)
                .filter(status -> !PodTermination.isByShutdown(status)
                        && !status.getContainerStatuses().isEmpty()
                        && status.getContainerStatuses().stream().allMatch(isCurrent));
    }
}
