package io.nodeplane.cri.worker;

import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.status.PodTermination;
import io.nodeplane.agent.time.Times;
import io.nodeplane.cri.plan.PodView;
import io.nodeplane.cri.runtime.Sandbox;
import io.nodeplane.cri.volume.PodVolumes;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** A pod's irreversible shutdown: it is stopped, its resources are released, its storage is unmounted, and at last it is
 * erased. Only the last two wait for a storage driver. */
final class Teardown {

    private final PodCleaner cleaner;
    private final ContainerStopper stopper;
    private final PodVolumes volumes;
    private final PodObserver observer;

    private final Runnable onProgress;

    private volatile boolean released;
    private volatile boolean unmounted;
    private volatile boolean discard;
    private volatile boolean erased;
    private volatile boolean toErase;
    private volatile Optional<Duration> grace = Optional.empty();
    private Optional<Instant> begun = Optional.empty();

    /** The listener hears when the pod is released and when it is erased, and must not block. */
    Teardown(
            PodCleaner cleaner,
            ContainerStopper stopper,
            PodVolumes volumes,
            PodObserver observer,
            Runnable onProgress) {
        this.cleaner = cleaner;
        this.stopper = stopper;
        this.volumes = volumes;
        this.observer = observer;

        this.onProgress = onProgress;
    }

    /** Asks for the pod to stop, in at most this long. */
    void askToStop(Duration longest) {
        grace = Optional.of(longest);
    }

    /** Asks for the pod to stop, and for all of it to be removed. */
    void askToErase() {
        toErase = true;
    }

    boolean isAskedFor() {
        return toErase || grace.isPresent();
    }

    /** The grace period counts from the first call. */
    void begin(Instant now) {
        if (begun.isEmpty()) {
            begun = Optional.of(now);
        }
    }

    boolean hasBegun() {
        return begun.isPresent();
    }

    boolean isReleased() {
        return released;
    }

    boolean isUnmounted() {
        return unmounted;
    }

    boolean isErased() {
        return erased;
    }

    /** Has the dead containers and logs removed although a source still has the pod. */
    void discardDeadContainers() {
        discard = true;
    }

    /** Begins the next stage in a free slot, if one is due. */
    void advance(PodView view, ActionSlot slot) {
        List<Sandbox> sandboxes = view.state().sandboxes();
        if (!released || sandboxes.stream().anyMatch(Sandbox::ready)) {
            Instant deadline = stopsBy(view);
            slot.begin(later -> stopsBy(later).isBefore(deadline), cancellation -> {
                cancellation.allow(() -> stopper.stopAll(view, deadline));
                release(view.pod());
                unmount(view.pod());
            });
        } else if (!unmounted) {
            slot.begin(() -> unmount(view.pod()));
        } else if (toErase || (shouldDiscardDeadContainers() && !sandboxes.isEmpty())) {
            boolean forGood = toErase;
            slot.begin(() -> {
                cleaner.erase(view.pod(), view.state());
                erased = forGood;
                onProgress.run();
            });
        }
    }

    private void unmount(NodePod pod) throws IOException, InterruptedException {
        volumes.closeStorage();
        cleaner.unmount(pod);
        unmounted = true;
    }

    private void release(NodePod pod) throws IOException, InterruptedException {
        volumes.closeOwn();
        cleaner.release(pod.uid());
        observer.outdate(); // A reader that sees the release must see the containers' final state.
        released = true;
        onProgress.run();
    }

    /** The deadline for stopping the pod. A later deletion or an eviction can bring it forward. */
    private Instant stopsBy(PodView view) {
        return begun.orElseThrow().plus(Times.min(view.grace(), grace.orElse(view.grace())));
    }

    /** Whether to remove the dead containers early. The terminal status must come first, as it is built from them. */
    private boolean shouldDiscardDeadContainers() {
        PodStatus status = observer.report().status();
        return NodePod.isTerminal(status) && (discard || PodTermination.EVICTED.equals(status.getReason()));
    }
}
