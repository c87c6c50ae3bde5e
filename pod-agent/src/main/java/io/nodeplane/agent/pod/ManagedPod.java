package io.nodeplane.agent.pod;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.projection.PodInputs;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.status.PendingReason;
import io.nodeplane.agent.status.PodTermination;
import io.nodeplane.provider.ProviderPod;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;

/**
 * One pod as the agent and its provider both see it: what the sources want, what the node has decided, and what the
 * provider has reported. It only holds this state, and its driver acts on it.
 */
public final class ManagedPod implements ProviderPod {
    private final PodContext context;
    private final Runnable onChange;
    private final PodInputs inputs;
    private final AtomicReference<Optional<PodTermination>> ending = new AtomicReference<>(Optional.empty());
    private final AtomicReference<Optional<PodStatus>> reported = new AtomicReference<>(Optional.empty());
    private final AtomicBoolean edited = new AtomicBoolean();
    private volatile DesiredPod desired;
    private volatile Optional<AdmissionFailure> objection = Optional.empty();
    private volatile Optional<PendingReason> hold = Optional.empty();
    private volatile boolean finished;
    private volatile boolean holdsVolumes;

    /** The listener hears of every change, and must not block. */
    public ManagedPod(DesiredPod desired, PodContext context, Runnable onChange) {
        this.desired = desired;
        this.context = context;
        this.onChange = onChange;
        this.inputs = new PodInputs(context.inputs(), desired.pod().namespace(), this::markEdited);
    }

    @Override
    public String uid() {
        return desired.pod().uid();
    }

    @Override
    public Pod pod() {
        return Json.copy(desired.pod().object(), Pod.class);
    }

    @Override
    public Container resolve(String container, List<String> podIps) throws IOException, InterruptedException {
        return inputs.resolve(desired.pod(), container, podIps);
    }

    @Override
    public Map<String, byte[]> files(String volume) throws IOException, InterruptedException {
        Optional<Instant> renewal = inputs.renewal();
        Map<String, byte[]> files = inputs.files(desired.pod(), volume);
        if (renewal.isEmpty() && inputs.renewal().isPresent()) {
            onChange.run();
        }
        return files;
    }

    @Override
    public void report(PodStatus status) {
        Optional<PodStatus> next = Optional.of(Json.copy(status, PodStatus.class));
        if (!reported.getAndUpdate(last -> last.filter(NodePod::isTerminal).or(() -> next))
                .equals(next)) {
            onChange.run();
        }
    }

    /** Reports a status that needs nothing added. The pod stays in the API for as long as it holds volumes. */
    public void reportWhole(PodStatus status, boolean stillHoldsVolumes) {
        boolean changed = holdsVolumes != stillHoldsVolumes || !reported.get().equals(Optional.of(status));
        holdsVolumes = stillHoldsVolumes;
        reported.set(Optional.of(status));
        if (changed) {
            onChange.run();
        }
    }

    /** Empty until the provider has said anything. */
    public Optional<PodStatus> reported() {
        return reported.get();
    }

    public DesiredPod desired() {
        return desired;
    }

    public void follow(DesiredPod next) {
        DesiredPod before = desired;
        desired = next;
        if (next.equals(before)) {
            return;
        }
        if (context.isBuiltIn() || !next.pod().readsTheSameAs(before.pod())) {
            markEdited();
        } else {
            onChange.run();
        }
    }

    /** Ends the pod. Only the first call counts, and a pod that has ended by itself keeps its result. */
    public void end(PodTermination why) {
        if (!finished && !hasStopped() && ending.compareAndSet(Optional.empty(), Optional.of(why))) {
            AgentEvents.About about = context.events().about(desired.pod());
            if (why.cause() == PodTermination.Cause.DEADLINE || why.cause() == PodTermination.Cause.SHUTDOWN) {
                about.normal(why.reason(), why.message());
            } else {
                about.warning(why.reason(), why.message());
            }
            onChange.run();
        }
    }

    public void refuse(AdmissionFailure refusal) {
        context.refusals().accept(refusal.reason());
        end(PodTermination.of(refusal, desired.pod()));
    }

    /** The pod's containers have ended by themselves, although its status is not terminal yet. */
    public void markFinished() {
        finished = true;
    }

    /** The node's own decision to end the pod, if any. */
    public Optional<PodTermination> ending() {
        return ending.get();
    }

    /** Whether it is to start nothing more, and to release what it holds. */
    public boolean isLeaving() {
        return finished || ending().isPresent() || desired.isToStop();
    }

    /** Why a pod that runs already must be refused when it next needs a sandbox or a container. */
    public Optional<AdmissionFailure> objection() {
        return objection;
    }

    /** Why the pod may start nothing. What runs already is left alone. */
    public Optional<PendingReason> hold() {
        return hold;
    }

    void holdFor(PendingReason obstacle) {
        context.refusals().accept(obstacle.reason());
        hold = Optional.of(obstacle);
    }

    void refuseAtNextStart(AdmissionFailure refusal) {
        objection = Optional.of(refusal);
    }

    /** Whether the provider has reported a terminal phase. */
    boolean hasStopped() {
        return reported().filter(NodePod::isTerminal).isPresent();
    }

    boolean holdsVolumes() {
        return holdsVolumes;
    }

    PodInputs inputs() {
        return inputs;
    }

    /** Says whether the provider is owed an update, which the caller must then make. */
    boolean takeEdit() {
        boolean renewalIsDue = inputs.takeRenewal();
        return edited.getAndSet(false) || renewalIsDue;
    }

    private void markEdited() {
        edited.set(true);
        onChange.run();
    }
}
