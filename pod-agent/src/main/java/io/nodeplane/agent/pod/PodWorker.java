package io.nodeplane.agent.pod;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.cri.PodState;
import io.nodeplane.agent.cri.Run;
import io.nodeplane.agent.cri.Sandbox;
import io.nodeplane.agent.loop.Failures;
import io.nodeplane.agent.loop.Job;
import io.nodeplane.agent.loop.Loop;
import io.nodeplane.agent.loop.Times;
import io.nodeplane.agent.plan.ContainerView;
import io.nodeplane.agent.plan.Ending;
import io.nodeplane.agent.plan.PodStatuses;
import io.nodeplane.agent.plan.PodView;
import io.nodeplane.agent.plan.Step;
import io.nodeplane.agent.plan.Steps;
import io.nodeplane.agent.probe.PodProbes;
import io.nodeplane.agent.spec.Member;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Refusal;
import io.nodeplane.agent.volume.PodVolumes;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes the runtime agree with one pod.
 *
 * <p>Each round observes, reports, and begins the next action if none is under way. An action runs on a thread of its
 * own, so the status stays current through a long pull, hook or stop, and a deletion can cut it short. There is never
 * more than one, and the next is chosen only from an observation made after the last has ended.
 *
 * <p>A pod runs until it is deleted, finished or ended by the node. Then it is stopped, then released, and only then
 * reported as terminal. Its remains are erased when no source has it any more.
 */
public final class PodWorker implements PodVolumes.Listener {
    private static final Logger log = LoggerFactory.getLogger(PodWorker.class);
    private static final Duration FIRST_RETRY = Duration.ofMillis(250);
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(10);

    /** What others may read of the pod. */
    public record Report(NodePod pod, PodState state, PodStatus status) {}

    /** It is cut short once {@code obsolete} holds for the pod. */
    private record Action(Job job, Cancellation cancellation, Predicate<PodView> obsolete) {}

    private final Facilities node;
    private final Runnable onProgress;
    private final Loop loop;
    private final Notebook notebook = new Notebook();
    private final PodVolumes volumes;
    private final PodProbes probes;
    private final StatusPublisher publisher;
    private final Stopper stopper;
    private final Instant seen = Instant.now();
    private final AtomicReference<Optional<Ending>> ending = new AtomicReference<>(Optional.empty());

    private volatile Order order;
    private volatile Report report;
    private volatile Optional<Refusal> objection = Optional.empty();
    private volatile boolean finished;
    private volatile boolean released;
    private volatile boolean discard;
    private volatile boolean erased;
    private volatile Optional<String> resizeFailure = Optional.empty();

    private Optional<Action> action = Optional.empty();
    private Optional<Instant> stopBegun = Optional.empty();
    private boolean volumesStarted;
    private boolean recalled;
    private Duration retry = FIRST_RETRY;
    private Instant retryAt = Instant.EPOCH;

    /** The listener hears when the pod is released and when it is erased, and must not block. */
    PodWorker(Facilities node, Order order, Runnable onProgress) {
        this.node = node;
        this.order = order;
        this.onProgress = onProgress;
        report = new Report(order.pod(), PodState.NOTHING, order.pod().status());
        loop = new Loop("look after pod " + order.pod(), this::round);
        volumes = new PodVolumes(node.volumes(), node.payloads(), () -> this.order.pod(), node.events(), this);
        probes = new PodProbes(node.checks(), node.events(), loop::wake);
        publisher = new StatusPublisher(node.api(), order.pod());
        stopper = new Stopper(node, notebook);
    }

    public Report report() {
        return report;
    }

    /** Whether it may still use CPU, memory or ports. */
    public boolean isActive() {
        return !released;
    }

    /** The first ending counts. A pod that has ended by itself keeps its result. */
    public void end(Ending why) {
        if (!finished && !released && ending.compareAndSet(Optional.empty(), Optional.of(why))) {
            Events.About events = node.events().about(order.pod());
            if (why.cause() == Ending.Cause.DEADLINE) {
                events.normal(why.reason(), why.message());
            } else {
                events.warning(why.reason(), why.message());
            }
            loop.wake();
        }
    }

    /** Whether the node has decided to end it. */
    public boolean wasEnded() {
        return ending.get().isPresent();
    }

    /** Like {@link #isActive}, but also true while it has containers, and with them layers and logs. */
    public boolean holdsResources() {
        return !erased && (!released || !report.state().runs().isEmpty());
    }

    /** Removes a released pod's dead containers and logs ahead of its deletion, to free the disk. */
    public void discardRemains() {
        discard = true;
        loop.wake();
    }

    private boolean isEnding() {
        return ending.get().isPresent() || order.gone() || order.pod().isDeleted();
    }

    /** Refuses the pod when it next needs a sandbox or a container. What runs already is no better for being stopped. */
    @Override
    public void object(Refusal refusal) {
        if (objection.isEmpty()) {
            objection = Optional.of(refusal);
            loop.wake();
        }
    }

    /** Whether no source has it any more. */
    public boolean isGone() {
        return order.gone();
    }

    void refuse(Refusal refusal) {
        node.metrics().refusals.labelValues(refusal.reason()).inc();
        end(Ending.of(refusal, order.pod()));
    }

    @Override
    public void volumesReady() {
        loop.wake();
    }

    void start() {
        loop.start();
        publisher.start();
    }

    void wake() {
        loop.wake();
    }

    Order order() {
        return order;
    }

    void follow(Order next) {
        if (!next.equals(order)) {
            boolean edited = !next.pod()
                            .metadata()
                            .getLabels()
                            .equals(order.pod().metadata().getLabels())
                    || !next.pod()
                            .metadata()
                            .getAnnotations()
                            .equals(order.pod().metadata().getAnnotations())
                    || !next.pod().spec().equals(order.pod().spec());
            order = next;
            if (edited) {
                volumes.refresh();
            }
            loop.wake();
        }
    }

    boolean wasRefused() {
        return ending.get().filter(why -> why.cause() == Ending.Cause.REFUSAL).isPresent();
    }

    boolean isErased() {
        return erased;
    }

    private Duration round() throws IOException, InterruptedException {
        collectAction();
        if (erased) {
            loop.stop();
            publisher.stop();
            return Duration.ZERO;
        }
        if (node.health().get().problem().isPresent()) {
            return Loop.WHEN_WOKEN; // Its last status stands, for its containers run on without the runtime.
        }
        Order wanted = order;
        boolean wasReleased = released;
        PodView view = observe(wanted);
        Optional<Instant> deadline = Ending.deadline(wanted.pod(), view.started());
        finished = view.isFinished() && !wasEnded();
        if (deadline.filter(time -> !time.isAfter(view.now())).isPresent() && stopBegun.isEmpty()) {
            end(Ending.pastDeadline(wanted.pod()));
        }
        if (stopBegun.isEmpty()
                && (isEnding()
                        || view.isFinished()
                        || NodePod.isTerminal(wanted.pod().status()))) {
            stopBegun = Optional.of(view.now());
        }
        probes.follow(view, view.address(node.hostIps().get()), stopBegun.isPresent());
        publish(wanted, view, wasReleased);
        action.filter(under -> under.obsolete().test(view))
                .ifPresent(under -> under.cancellation().ask());
        Optional<Instant> next = stopBegun.isPresent() ? windDown(wanted, view) : keepRunning(wanted, view);
        return Stream.of(next, deadline, PodStatuses.nextChange(view), Optional.of(retryAt))
                .flatMap(Optional::stream)
                .filter(time -> time.isAfter(view.now()))
                .map(time -> Duration.between(Instant.now(), time))
                .reduce(node.configs().defaults().resyncPeriod(), Times::min);
    }

    private PodView observe(Order wanted) throws IOException, InterruptedException {
        NodePod pod = wanted.pod();
        PodState state = new LastWords(node.folders(), node.logGuard())
                .addTo(node.runtime().observe(pod.uid(), report.state()), report.state(), pod);
        return PodView.of(
                pod,
                state,
                probes.verdicts(),
                notebook.read(),
                recall(wanted, state).orElse(report.status()),
                Instant.now());
    }

    /** A restarted agent learns from a static pod's mirror, when that comes, what it had reported of these containers. */
    private Optional<PodStatus> recall(Order wanted, PodState state) {
        if (recalled || !wanted.pod().isStatic() || wanted.inApi().isEmpty()) {
            return Optional.empty();
        }
        recalled = true;
        Predicate<ContainerStatus> isCurrent = status -> state.latest(status.getName())
                .filter(run -> run.id().equals(ContainerView.bareId(status.getContainerID())))
                .isPresent();
        return wanted.inApi()
                .map(Pod::getStatus)
                .filter(status -> !status.getContainerStatuses().isEmpty()
                        && status.getContainerStatuses().stream().allMatch(isCurrent));
    }

    private void publish(Order wanted, PodView view, boolean isReleased) throws IOException, InterruptedException {
        if (wanted.pod().members().isEmpty()) {
            report = new Report(wanted.pod(), view.state(), report.status());
            return;
        }
        List<PodCondition> gates =
                wanted.inApi().map(Pod::getStatus).map(PodStatus::getConditions).orElse(List.of());
        PodStatus status = new PodStatuses(
                        view,
                        node.runtime().name(),
                        node.hostIps().get(),
                        ending.get(),
                        isReleased,
                        gates,
                        wanted.heldResize(),
                        resizeFailure)
                .status();
        if ("Running".equals(status.getPhase()) && "Pending".equals(view.last().getPhase())) {
            node.metrics()
                    .startDuration
                    .observe(Duration.between(seen, view.now()).toMillis() / 1e3);
        }
        new BackOffEvents(node.events(), view.pod()).between(view.last(), status);
        report = new Report(wanted.pod(), view.state(), status);
        publisher.offer(wanted.inApi(), status, isReleased);
    }

    private Optional<Instant> keepRunning(Order wanted, PodView view) {
        NodePod pod = view.pod();
        if (objection.isPresent() && Steps.needsAStart(view)) {
            refuse(objection.get());
            return Optional.empty();
        }
        if (!volumesStarted) {
            volumesStarted = true;
            volumes.start();
            // An adopted pod's share of its class must be counted again.
            view.sandbox().ifPresent(_ -> begin(_ -> new Resizer(node, notebook).fitCgroup(view)));
        }
        if (!isIdle(view)) {
            return Optional.empty();
        }
        Optional<String> noNetwork = node.health()
                .get()
                .networkProblem()
                .filter(_ -> !pod.usesHostNetwork() && view.sandbox().isEmpty());
        noNetwork.ifPresent(why -> node.events().about(pod).warning("NetworkNotReady", "network is not ready: " + why));
        Starter starter = new Starter(node, notebook, stopper, volumes);
        switch (Steps.next(view, volumes.areReady() && noNetwork.isEmpty() && !wanted.blocked())) {
            case Step.Wait(Optional<Instant> until) -> {
                return until;
            }
            case Step.NewSandbox(int attempt) -> begin(_ -> starter.sandbox(view, attempt));
            case Step.Start start ->
                begin(
                        later -> stopBegun.isPresent() || hasNewImage(later.pod(), start.member()),
                        cancellation -> starter.container(view, start, cancellation));
            case Step.Stop(List<Step.Halt> halts) ->
                begin(cancellation -> cancellation.allow(() -> stopper.halt(view, halts)));
            case Step.Prune(List<Run> runs, List<Sandbox> sandboxes) ->
                begin(_ -> new Cleaner(node).prune(pod, runs, sandboxes));
            case Step.Resize(List<ContainerView> containers) -> begin(_ -> resize(pod, containers));
        }
        return Optional.empty();
    }

    private static boolean hasNewImage(NodePod pod, Member member) {
        return pod.member(member.name())
                .filter(now -> !now.hash().equals(member.hash()))
                .isPresent();
    }

    /** A later deletion or an eviction can bring it forward. */
    private Instant stopsBy(PodView view) {
        Duration grace = view.grace();
        return stopBegun
                .orElseThrow()
                .plus(Times.min(grace, ending.get().map(Ending::grace).orElse(grace)));
    }

    private Optional<Instant> windDown(Order wanted, PodView view) {
        NodePod pod = view.pod();
        Instant deadline = stopsBy(view);
        if (!isIdle(view)) {
            return Optional.empty();
        }
        Cleaner cleaner = new Cleaner(node);
        boolean unwanted = NodePod.isTerminal(report.status())
                && (discard || Ending.EVICTED.equals(report.status().getReason()));
        if (!released || view.state().sandboxes().stream().anyMatch(Sandbox::ready)) {
            begin(later -> stopsBy(later).isBefore(deadline), cancellation -> {
                cancellation.allow(() -> stopper.everything(view, deadline));
                if (volumesStarted) {
                    volumes.close();
                }
                cleaner.release(pod.uid());
                released = true;
                onProgress.run();
            });
        } else if (wanted.gone() || (unwanted && !view.state().sandboxes().isEmpty())) {
            begin(_ -> {
                cleaner.erase(pod, view.state());
                erased = wanted.gone();
                onProgress.run();
            });
        }
        return Optional.empty();
    }

    private void resize(NodePod pod, List<ContainerView> containers) throws IOException, InterruptedException {
        try {
            new Resizer(node, notebook).apply(pod, containers);
            resizeFailure = Optional.empty();
        } catch (IOException e) {
            resizeFailure = Optional.of(Failures.describe(e));
            throw e;
        }
    }

    @FunctionalInterface
    private interface Task {
        void run(Cancellation cancellation) throws IOException, InterruptedException;
    }

    private boolean isIdle(PodView view) {
        return action.isEmpty() && !retryAt.isAfter(view.now());
    }

    private void begin(Task task) {
        begin(_ -> stopBegun.isPresent(), task);
    }

    private void begin(Predicate<PodView> obsolete, Task task) {
        Cancellation cancellation = new Cancellation();
        Job job = Job.start(() -> task.run(cancellation));
        action = Optional.of(new Action(job, cancellation, obsolete));
        job.onEnd(loop::wake);
    }

    private void collectAction() throws InterruptedException {
        Optional<Job> ended = action.map(Action::job).filter(Job::hasEnded);
        if (ended.isEmpty()) {
            return;
        }
        action = Optional.empty();
        try {
            ended.get().await();
            retry = FIRST_RETRY;
        } catch (IOException e) {
            log.atLevel(retry.compareTo(LONGEST_RETRY) < 0 ? org.slf4j.event.Level.WARN : org.slf4j.event.Level.DEBUG)
                    .log("Pod {}: will retry: {}", order.pod(), Failures.describe(e));
            retryAt = Instant.now().plus(retry);
            retry = Times.min(retry.multipliedBy(2), LONGEST_RETRY);
        }
    }
}
