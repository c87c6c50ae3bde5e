package io.nodeplane.agent.pod;

import static java.util.Objects.requireNonNullElseGet;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.status.PodTermination;
import io.nodeplane.agent.status.StatusMerge;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ApiException;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Writes one pod's status to the API, and at last deletes the pod there.
 *
 * <p>It has its own thread, so an outage of the API delays no container, and only the newest status is ever sent.
 */
final class StatusPublisher {
    /** A starting pod goes through several states in quick succession, and each write wakes every watcher of pods. */
    private static final Duration BETWEEN_PENDING_STATES = Duration.ofSeconds(1);

    /** The last write and its result, so that a status which the server stores differently is not resent for ever. */
    private record Written(PodStatus ours, Pod result) {}

    private record Offer(Pod inApi, PodStatus status, boolean mayDelete) {}

    private final Optional<ApiClient> api;
    private final InstantSource clock;
    private final boolean mirrored;
    private final Loop loop;
    private volatile Optional<Offer> offer = Optional.empty();
    private Optional<Written> written = Optional.empty();
    private boolean deleted;
    private OptionalLong lastWriteNanos = OptionalLong.empty();

    StatusPublisher(Optional<ApiClient> api, NodePod pod, InstantSource clock) {
        this.clock = clock;
        this.api = api;
        this.mirrored = pod.isStatic();
        this.loop = new Loop("write the status of pod " + pod, this::publish);
    }

    void start() {
        loop.start();
    }

    void stop() {
        loop.stop();
    }

    void offer(Optional<Pod> inApi, PodStatus status, boolean mayDelete) {
        Optional<Offer> next = inApi.map(object -> new Offer(object, status, mayDelete));
        if (!next.equals(offer)) {
            offer = next;
            loop.wake();
        }
    }

    private Duration publish() throws IOException, InterruptedException {
        Optional<Offer> taken = offer;
        if (taken.isEmpty() || api.isEmpty() || deleted) {
            return Loop.WHEN_WOKEN;
        }
        Offer next = taken.get();
        if ("Pending".equals(next.status().getPhase()) && !next.mayDelete() && lastWriteNanos.isPresent()) {
            Duration left = BETWEEN_PENDING_STATES.minusNanos(System.nanoTime() - lastWriteNanos.getAsLong());
            if (left.isPositive()) {
                return left;
            }
        }
        Optional<Pod> stored = Optional.of(newest(next.inApi()));
        try {
            stored = Optional.of(write(api.get(), stored.get(), next));
        } catch (ApiException e) {
            if (!e.isConflict() && !e.isNotFound()) {
                throw e;
            }
            stored = api.get()
                    .find(Requests.podPath(next.inApi().getMetadata()), Pod.class)
                    .filter(fresh -> isSame(fresh, next.inApi()));
            if (stored.isPresent()) {
                stored = Optional.of(write(api.get(), stored.get(), next));
            }
        }
        if (next.mayDelete()
                && !mirrored
                && stored.filter(pod -> pod.getMetadata().getDeletionTimestamp() != null)
                        .isPresent()) {
            Requests.deletePod(api.get(), next.inApi().getMetadata());
            deleted = true;
        }
        return Loop.WHEN_WOKEN;
    }

    private Pod write(ApiClient server, Pod stored, Offer next) throws IOException, InterruptedException {
        PodStatus theirs = requireNonNullElseGet(stored.getStatus(), PodStatus::new);
        boolean startsAgain = mirrored && PodTermination.isByShutdown(theirs) && !NodePod.isTerminal(next.status());
        PodStatus merged = StatusMerge.over(startsAgain ? new PodStatus() : theirs, next.status(), clock.instant());
        if (merged.equals(theirs)
                || written.filter(last -> last.ours().equals(next.status())
                                && theirs.equals(last.result().getStatus()))
                        .isPresent()) {
            return stored;
        }
        Pod update = new Pod(stored.getApiVersion(), stored.getKind(), stored.getMetadata(), stored.getSpec(), merged);
        Pod result = server.put(Requests.podPath(stored.getMetadata()) + "/status", update, Pod.class);
        result.getMetadata().setManagedFields(List.of());
        written = Optional.of(new Written(next.status(), result));
        lastWriteNanos = OptionalLong.of(System.nanoTime());
        return result;
    }

    /** The watch may not have shown our last write yet. Once it has, one copy of the pod is enough. */
    private Pod newest(Pod watched) {
        written = written.map(last -> isSame(last.result(), watched)
                        && last.result()
                                .getMetadata()
                                .getResourceVersion()
                                .equals(watched.getMetadata().getResourceVersion())
                ? new Written(last.ours(), watched)
                : last);
        return written.map(Written::result)
                .filter(ours -> isSame(ours, watched) && Requests.isNewer(ours, watched))
                .orElse(watched);
    }

    private static boolean isSame(Pod a, Pod b) {
        return a.getMetadata().getUid().equals(b.getMetadata().getUid());
    }
}
