package io.nodeplane.cri.worker;

import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.pod.DesiredPod;
import io.nodeplane.agent.pod.ManagedPod;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.status.PendingReason;
import io.nodeplane.agent.status.PodTermination;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.agent.time.Times;
import io.nodeplane.cri.plan.ContainerView;
import io.nodeplane.cri.plan.PodStatuses;
import io.nodeplane.cri.plan.PodView;
import io.nodeplane.cri.plan.Step;
import io.nodeplane.cri.plan.Steps;
import io.nodeplane.cri.probe.PodProbes;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.RuntimeHealth;
import io.nodeplane.cri.runtime.Sandbox;
import io.nodeplane.cri.volume.MeasuredVolume;
import io.nodeplane.cri.volume.PodVolumes;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Makes the runtime agree with one pod.
 *
 * <p>Each round observes, reports, and begins the next action if none is under way. An action runs on a thread of its
 * own, so the status stays current through a long pull, hook or stop, and a deletion can cut it short. There is never
 * more than one, and the next is chosen only from an observation made after the last has ended.
 *
 * <p>A pod runs until it is deleted, finished or ended by the node. Then its {@link Teardown} begins. It is reported as
 * terminal only once it is released, and its containers and files are erased when no source has it any more.
 */
public final class PodWorker {

    private final ManagedPod managed;
    private final PodActions actions;
    private final Supplier<RuntimeHealth> health;
    private final AgentEvents events;
    private final Duration resyncPeriod;
    private final InstantSource clock;
    private final Loop loop;
    private final ReasonCache reasonCache = new ReasonCache();
    private final PodVolumes volumes;
    private final PodProbes probes;
    private final PodObserver observer;
    private final ActionSlot slot;
    private final Teardown teardown;

    private final CountDownLatch erased = new CountDownLatch(1);
    private volatile NodePod lastEdit;
    private volatile Optional<String> resizeFailure = Optional.empty();

    private Optional<PendingReason> lastRoundsBug = Optional.empty();
    private boolean volumesStarted;

    /**
     * @param volumesFor makes the pod's volumes, given its current spec and a listener for their changes
     * @param probesFor makes its probes, given a listener for their results
     * @param onProgress hears when the pod is released and when it is erased, and must not block
     */
    PodWorker(
            ManagedPod managed,
            PodActions actions,
            PodObserver observer,
            BiFunction<Supplier<NodePod>, Runnable, PodVolumes> volumesFor,
            Function<Runnable, PodProbes> probesFor,
            Supplier<RuntimeHealth> health,
            AgentEvents events,
            Duration resyncPeriod,
            InstantSource clock,
            Runnable onProgress) {
        this.managed = managed;
        this.lastEdit = managed.desired().pod();
        this.actions = actions;
        this.observer = observer;
        this.health = health;
        this.events = events;
        this.resyncPeriod = resyncPeriod;
        this.clock = clock;
        loop = new Loop("look after pod " + lastEdit, this::round);
        volumes = volumesFor.apply(() -> managed.desired().pod(), this::volumesChanged);
        probes = probesFor.apply(this::wake);
        slot = new ActionSlot(lastEdit.toString(), observer::timeAnAction, loop::wake, clock);
        teardown = new Teardown(actions.cleaner(), actions.stopper(), volumes, observer, () -> {
            loop.wake();
            onProgress.run();
        });
    }

    public PodReport report() {
        return observer.report();
    }

    public List<MeasuredVolume> measuredVolumes() {
        return volumes.measured();
    }

    /** Whether the pod may still use CPU, memory or ports. */
    public boolean isActive() {
        return !teardown.isReleased();
    }

    /** Like {@link #isActive}, but also true until its storage is unmounted. */
    public boolean holdsVolumes() {
        return !teardown.isUnmounted();
    }

    /** Has the agent end the pod. Only the first call counts, and a pod that has ended by itself keeps its result. */
    public void end(PodTermination why) {
        if (isActive()) {
            managed.end(why);
        }
    }

    /** Whether the node has decided to end the pod. */
    public boolean wasEnded() {
        return managed.ending().isPresent();
    }

    /** Like {@link #isActive}, but also true while it has containers, and with them layers and logs. */
    public boolean holdsResources() {
        return !isErased() && (isActive() || !report().state().attempts().isEmpty());
    }

    /** Removes a released pod's dead containers and logs ahead of its deletion, to free the disk. */
    public void discardDeadContainers() {
        teardown.discardDeadContainers();
        loop.wake();
    }

    /** The listener hears when a container starts or ends, and must not block. Returns a callback that unsubscribes. */
    public Runnable subscribe(Runnable listener) {
        return observer.subscribe(listener);
    }

    /** Whether no source lists the pod any more. */
    public boolean isGone() {
        return managed.desired().gone();
    }

    void volumesChanged() {
        loop.wake();
    }

    void start() {
        loop.start();
    }

    /** Wakes the worker after a change in the runtime. */
    void wake() {
        observer.outdate();
        loop.wake();
    }

    /** Call when the pod, or what the agent has decided about it, has changed. */
    void update() {
        NodePod before = lastEdit;
        lastEdit = managed.desired().pod();
        if (!lastEdit.readsTheSameAs(before)) {
            volumes.refresh();
        }
        loop.wake();
    }

    void stop(Duration grace) {
        teardown.askToStop(grace);
        loop.wake();
    }

    /** Stops the pod and removes all of it, however long that takes. */
    void erase() throws InterruptedException {
        teardown.askToErase();
        loop.wake();
        erased.await();
    }

    /** Whether it is about to release what it holds. */
    boolean isLeaving() {
        return managed.isLeaving() || teardown.isAskedFor();
    }

    /** Has its volumes tried again at once. */
    void refreshVolumes() {
        volumes.refresh();
    }

    private boolean isErased() {
        return teardown.isErased();
    }

    private Duration round() throws IOException, InterruptedException {
        try {
            Duration pause = observeAndAct();
            boolean statusIsStale = lastRoundsBug.isPresent();
            lastRoundsBug = Optional.empty();
            return statusIsStale ? Duration.ZERO : pause;
        } catch (RuntimeException e) {
            lastRoundsBug = Optional.of(PendingReason.ofBug(Failures.describe(e)));
            observer.publishOnly(lastRoundsBug.get());
            throw e;
        }
    }

    private Duration observeAndAct() throws IOException, InterruptedException {
        if (slot.collect()) {
            observer.outdate();
        }
        if (isErased()) {
            loop.stop();
            erased.countDown();
            return Duration.ZERO;
        }
        if (health.get().problem().isPresent()) {
            return Loop.WHEN_WOKEN; // The last status stands, as containers outlive the runtime.
        }
        DesiredPod wanted = managed.desired();
        // Read before the observation, or a terminal status could be made of containers that still ran.
        boolean unmounted = teardown.isUnmounted();
        boolean released = teardown.isReleased();
        PodView view = observer.observe(wanted, probes, reasonCache);
        boolean finished = view.isFinished() && !wasEnded();
        if (finished) {
            managed.markFinished();
        }
        if (finished || teardown.isAskedFor()) {
            teardown.begin(view.now());
        }
        probes.follow(view, view.address(observer.hostIps()), teardown.hasBegun());
        observer.publish(wanted, view, released, unmounted, resizeFailure, obstacle(view));
        slot.cancelIfObsolete(view);
        Optional<Instant> next = Optional.empty();
        if (!isLeaving()) {
            next = keepRunning(wanted, view);
        } else if (teardown.hasBegun() && slot.isFree(view.now())) {
            teardown.advance(view, slot);
        }
        return Stream.of(next, PodStatuses.nextChange(view), Optional.of(slot.retryAt()))
                .flatMap(Optional::stream)
                .filter(time -> time.isAfter(view.now()))
                .map(time -> Duration.between(clock.instant(), time))
                .reduce(resyncPeriod, Times::min);
    }

    private Optional<PendingReason> obstacle(PodView view) {
        return lastRoundsBug
                .or(slot::bug)
                .or(volumes::bug)
                .or(() -> managed.hold().or(volumes::obstacle).filter(_ -> !isLeaving() && Steps.needsAStart(view)));
    }

    /** Returns the time at which a step that is held back is due, if any. */
    private Optional<Instant> keepRunning(DesiredPod wanted, PodView view) {
        NodePod pod = view.pod();
        if (managed.objection().isPresent() && Steps.needsAStart(view)) {
            managed.refuse(managed.objection().get());
            return Optional.empty();
        }
        boolean unallocated = Steps.needsAStart(view) && actions.allocators().owe(pod);
        if (!volumesStarted && (!unallocated || view.sandbox().isPresent())) {
            volumesStarted = true;
            volumes.start();
            // An adopted pod must be counted again in its QoS class's cgroup.
            view.sandbox().ifPresent(_ -> slot.begin(() -> actions.resizer().fitCgroup(view)));
        }
        if (!slot.isFree(view.now())) {
            return Optional.empty();
        }
        Optional<String> noNetwork = health.get()
                .networkProblem()
                .filter(_ -> !pod.usesHostNetwork() && view.sandbox().isEmpty());
        noNetwork.ifPresent(why -> events.about(pod).warning("NetworkNotReady", "network is not ready: " + why));
        boolean admitted = managed.hold().isEmpty() && !wanted.blocked();
        boolean mayStart = admitted && !unallocated && volumes.areReady() && noNetwork.isEmpty();
        switch (Steps.next(view, mayStart)) {
            case Step.Wait(Optional<Instant> until) -> {
                if (admitted && unallocated) {
                    slot.begin(_ -> teardown.hasBegun(), cancellation -> cancellation.allow(() -> allocate(view)));
                } else if (!Steps.needsAStart(view)) {
                    slot.forgetBug();
                }
                return until;
            }
            case Step.NewSandbox(int attempt) ->
                slot.begin(() -> actions.sandboxes().start(view, attempt));
            case Step.Start start ->
                slot.begin(
                        later -> teardown.hasBegun() || hasNewImage(later.pod(), start.podContainer()),
                        cancellation -> actions.containers().start(view, start, volumes, reasonCache, cancellation));
            case Step.Stop(List<Step.ContainerStop> halts) ->
                slot.begin(
                        _ -> teardown.hasBegun(),
                        cancellation ->
                                cancellation.allow(() -> actions.stopper().halt(view, halts, reasonCache)));
            case Step.Prune(List<ContainerAttempt> attempts, List<Sandbox> sandboxes) ->
                slot.begin(() -> actions.cleaner().prune(pod, attempts, sandboxes));
            case Step.Resize(List<ContainerView> containers) -> slot.begin(() -> resize(pod, containers));
        }
        return Optional.empty();
    }

    /** A pod that runs already, as after a change of policy, is not ended for the sake of one container. */
    private void allocate(PodView view) throws IOException, InterruptedException {
        try {
            actions.allocators().allocate(view.pod());
        } catch (IOException e) {
            if (e instanceof AdmissionFailure refusal
                    && view.state().attempts().stream().noneMatch(ContainerAttempt::isRunning)) {
                managed.refuse(refusal);
            } else {
                events.about(view.pod()).warning("FailedAllocation", Failures.describe(e));
                throw e;
            }
        }
    }

    private static boolean hasNewImage(NodePod pod, PodContainer podContainer) {
        return pod.container(podContainer.name())
                .filter(now -> !now.hash().equals(podContainer.hash()))
                .isPresent();
    }

    private void resize(NodePod pod, List<ContainerView> containers) throws IOException, InterruptedException {
        try {
            actions.resizer().apply(pod, containers, reasonCache);
            resizeFailure = Optional.empty();
        } catch (IOException e) {
            resizeFailure = Optional.of(Failures.describe(e));
            throw e;
        }
    }
}
