package io.nodeplane.bench.compare;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.client.Watch;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import io.fabric8.kubernetes.client.readiness.Readiness;
import io.nodeplane.core.explain.Explanation.Action;
import io.nodeplane.lab.Wait;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.NodeCluster;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Creates pods on one node, and times each until it is Ready. A pod names its node, so the scheduler's time is not in that. */
final class PodTimer implements AutoCloseable {
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(5);

    private final NodeCluster cluster;
    private final LabNode node;
    private final Map<String, CompletableFuture<Long>> ready = new ConcurrentHashMap<>();
    private final Watch watch;

    PodTimer(NodeCluster cluster, LabNode node) {
        this.cluster = cluster;
        this.node = node;
        var pods = cluster.api().pods().inNamespace("default");
        // A watch with no version asks for the present state, which takes a newer etcd than Debian's.
        watch = pods.withResourceVersion(pods.list().getMetadata().getResourceVersion())
                .watch(new ReadyWatcher());
    }

    /** Creates the pods one after another without waiting, and returns the milliseconds until all are Ready. */
    double millisToReady(List<String> names, String spec) {
        List<String> pods = names.stream().map(name -> podOf(name, spec)).toList();
        List<CompletableFuture<Long>> times =
                names.stream().map(name -> readyTime(nameOf(name))).toList();
        long start = System.nanoTime();
        pods.forEach(pod -> cluster.api().raw("/api/v1/namespaces/default/pods", "POST", pod));
        Wait.until(
                () -> names + " to be Ready; the log:\n" + node.agent().endOfLog(),
                LONGEST_WAIT,
                () -> times.stream().allMatch(CompletableFuture::isDone));
        return (times.stream().mapToLong(CompletableFuture::join).max().orElseThrow() - start) / 1e6;
    }

    @Override
    public void close() {
        watch.close();
        cluster.api().pods().inNamespace("default").withGracePeriod(0).delete();
        cluster.api().nodes().delete();
    }

    private String nameOf(String name) {
        return node.name() + "-" + name;
    }

    private CompletableFuture<Long> readyTime(String pod) {
        return ready.computeIfAbsent(pod, _ -> new CompletableFuture<>());
    }

    private String podOf(String name, String yaml) {
        PodSpec spec = Documents.parse(yaml, PodSpec.class);
        spec.setNodeName(node.name());
        spec.getContainers().getFirst().setImage(Image.BUSYBOX);
        return Documents.json(new PodBuilder()
                .withNewMetadata()
                .withName(nameOf(name))
                .endMetadata()
                .withSpec(spec)
                .build());
    }

    private final class ReadyWatcher implements Watcher<Pod> {
        @Override
        public void eventReceived(Action action, Pod pod) {
            long now = System.nanoTime();
            if (Readiness.isPodReady(pod)) {
                readyTime(pod.getMetadata().getName()).complete(now);
            }
        }

        @Override
        public void onClose(WatcherException cause) {
            ready.values().forEach(time -> time.completeExceptionally(cause));
        }
    }
}
