package io.nodeplane.agent.pod;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ApiException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Keeps one copy of each static pod in the API, so that it shows in {@code kubectl}. Deleting the copy stops nothing. */
final class MirrorPods {
    /** {@code mayDelete} is false while a mirror's static pod may be running although no source lists it. */
    record Wanted(List<NodePod> statics, List<NodePod> mirrors, boolean mayDelete, Node node) {}

    private final ApiClient api;
    private final Loop loop = new Loop("mirror the static pods", this::reconcile);
    private volatile Optional<Wanted> wanted = Optional.empty();

    MirrorPods(ApiClient api) {
        this.api = api;
    }

    void start() {
        loop.start();
    }

    void want(Wanted next) {
        Function<Wanted, List<String>> gist = each -> Stream.concat(
                        Stream.of(each.mayDelete() + each.node().getMetadata().getUid()),
                        Stream.concat(each.statics().stream(), each.mirrors().stream())
                                .map(pod -> pod.uid() + pod.isDeleted()))
                .toList();
        boolean changed = !wanted.map(gist).equals(Optional.of(gist.apply(next)));
        wanted = Optional.of(next);
        if (changed) {
            loop.wake();
        }
    }

    static Optional<Pod> mirrorOf(NodePod pod, List<NodePod> mirrors) {
        return mirrors.stream()
                .filter(mirror -> reflects(mirror, pod))
                .map(NodePod::object)
                .findFirst();
    }

    private static boolean reflects(NodePod mirror, NodePod pod) {
        return !mirror.isDeleted()
                && pod.uid().equals(mirror.metadata().getAnnotations().get(NodePod.MIRROR_ANNOTATION))
                && mirror.toString().equals(pod.toString());
    }

    private Duration reconcile() throws IOException, InterruptedException {
        Optional<Wanted> taken = wanted;
        if (taken.isEmpty()) {
            return Loop.WHEN_WOKEN;
        }
        Wanted now = taken.get();
        List<Job.Work> changes = new ArrayList<>();
        for (NodePod mirror : now.mirrors()) {
            boolean replaced =
                    now.statics().stream().anyMatch(pod -> pod.toString().equals(mirror.toString()));
            if ((now.mayDelete() || replaced || mirror.isDeleted())
                    && now.statics().stream().noneMatch(pod -> reflects(mirror, pod))) {
                changes.add(() -> Requests.deletePod(api, mirror.metadata()));
            }
        }
        for (NodePod pod : now.statics()) {
            if (now.mirrors().stream().noneMatch(mirror -> mirror.toString().equals(pod.toString()))) {
                changes.add(() -> create(pod, now.node()));
            }
        }
        Job.all(changes);
        return changes.isEmpty() ? Loop.WHEN_WOKEN : Duration.ofSeconds(10);
    }

    private void create(NodePod pod, Node node) throws IOException, InterruptedException {
        Pod mirror = Json.copy(pod.object(), Pod.class);
        ObjectMeta metadata = mirror.getMetadata();
        metadata.setUid(null);
        metadata.getAnnotations().put(NodePod.MIRROR_ANNOTATION, pod.uid());
        ObjectMeta owner = node.getMetadata();
        metadata.setOwnerReferences(
                List.of(new OwnerReference("v1", null, true, "Node", owner.getName(), owner.getUid())));
        try {
            api.post(ApiClient.path("/api/v1/namespaces/%s/pods", pod.namespace()), mirror, Pod.class);
        } catch (ApiException e) {
            if (!e.isConflict()) {
                throw new IOException("pod " + pod + ": " + e.getMessage(), e);
            }
        }
    }
}
