package io.nodeplane.bench.compare;

import static java.util.stream.Collectors.joining;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.client.Watch;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import io.fabric8.kubernetes.client.readiness.Readiness;
import io.nodeplane.bench.report.Figure;
import io.nodeplane.bench.report.Metric;
import io.nodeplane.bench.report.Subject;
import io.nodeplane.core.explain.Explanation.Action;
import io.nodeplane.cri.proto.Csi;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.Wait;
import io.nodeplane.lab.node.Claims;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.NodeCluster;
import io.nodeplane.lab.node.Rack;
import io.nodeplane.lab.node.TestCsiDriver;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** One node, which is given pods one after another and then left alone. */
final class NodeTrial {
    private static final Duration BEFORE_IDLE = Duration.ofSeconds(5);
    private static final Duration LONGEST_POD_START = Duration.ofMinutes(1);

    /** The kubelet looks at its containers once a second. Pods that came back to back would fall into step with that. */
    private static final int MOST_MILLIS_BETWEEN_PODS = 1000;

    private static final int CSI_PODS = 11;

    private final Subject subject;
    private final Method method;
    private final Consumer<Figure> figures;
    private final NodeCluster cluster;

    NodeTrial(Subject subject, Method method, Consumer<Figure> figures, NodeCluster cluster) {
        this.subject = subject;
        this.method = method;
        this.figures = figures;
        this.cluster = cluster;
    }

    void run(Rack rack) {
        try (LabNode node = rack.boot(new Variant(subject.upstream(), "iptables", subject.tools()))) {

            cluster.join(node);
            cluster.awaitNamespace("default");
            figures.accept(Figure.median(
                    subject,
                    Metric.POD_READY,
                    timePods(node, "pod", subject.size(), _ -> "containers: [{name: main}]")));
            idle(node);
            withCsiVolumes(node);
        } finally {
            cluster.api().pods().inNamespace("default").withGracePeriod(0).delete();
            cluster.api().nodes().delete();
        }
    }

    /** The driver stages and needs no attachment, which the kubelet would wait seconds for. Each pod has a volume of its own. */
    private void withCsiVolumes(LabNode node) {
        try (TestCsiDriver driver = new TestCsiDriver(
                node.name() + ".lab.test", node.machine(), cluster.api(), Csi.Capabilities.Type.STAGE_UNSTAGE_VOLUME)) {
            driver.socket().listen();
            String claims = IntStream.range(0, CSI_PODS)
                    .mapToObj(i -> Claims.onDriver("default", node.name() + "-" + i, driver.name()))
                    .collect(joining("---\n"));
            cluster.kubectl()
                    .feed(
                            "# YAML\n" + driver.object("attachRequired: false") + "\n---\n" + claims,
                            "create",
                            "--filename=-")
                    .orThrow();
            cluster.kubectl().run("wait", "pvc", "--all", "--for=jsonpath={.status.phase}=Bound", "--timeout=2m");
            figures.accept(Figure.median(
                    subject,
                    Metric.CSI_POD_READY,
                    timePods(node, "csi", CSI_PODS, i -> Claims.user(node.name() + "-" + i))));
        }
    }

    private List<Double> timePods(LabNode node, String kind, int count, IntFunction<String> spec) {
        Random pauses = new Random(1);
        List<Double> millis = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            Wait.pause(Duration.ofMillis(pauses.nextInt(MOST_MILLIS_BETWEEN_PODS)));
            millis.add(millisToReady(
                    node, node.name() + "-" + kind + "-" + i, Documents.parse(spec.apply(i), PodSpec.class)));
        }
        return millis;
    }

    /** The pod names its node, so the scheduler's time is not in it. */
    private double millisToReady(LabNode node, String name, PodSpec spec) {
        spec.setNodeName(node.name());
        spec.getContainers().getFirst().setImage(Image.BUSYBOX);
        String pod = Documents.json(new PodBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .withSpec(spec)
                .build());
        CompletableFuture<Long> ready = new CompletableFuture<>();
        var pods = cluster.api().pods().inNamespace("default");
        // A watch with no version asks for the present state, which takes a newer etcd than Debian's.
        String version = pods.list().getMetadata().getResourceVersion();
        try (Watch _ = pods.withName(name).withResourceVersion(version).watch(new ReadyWatcher(ready))) {
            long start = System.nanoTime();
            cluster.api().raw("/api/v1/namespaces/default/pods", "POST", pod);
            Wait.until(
                    () -> name + " to be Ready; the log:\n" + node.agent().endOfLog(),
                    LONGEST_POD_START,
                    ready::isDone);
            return (ready.join() - start) / 1e6;
        }
    }

    private void idle(LabNode node) {
        Usage agent = new Usage(node.agent().processes());
        Usage runtime = new Usage(List.of(node.containerd().process()));
        Wait.pause(BEFORE_IDLE);
        double agentBefore = agent.cpuMillis();
        double runtimeBefore = runtime.cpuMillis();
        Wait.pause(method.idle());
        double percentPerMilli = 100.0 / method.idle().toMillis();
        figures.accept(Figure.reading(subject, Metric.IDLE_CPU, (agent.cpuMillis() - agentBefore) * percentPerMilli));
        figures.accept(Figure.reading(
                subject, Metric.RUNTIME_IDLE_CPU, (runtime.cpuMillis() - runtimeBefore) * percentPerMilli));
        figures.accept(Figure.reading(subject, Metric.SETTLED_MEMORY, agent.residentMebibytes()));
        figures.accept(Figure.reading(subject, Metric.PEAK_MEMORY, agent.peakMebibytes()));
    }

    private record ReadyWatcher(CompletableFuture<Long> ready) implements Watcher<Pod> {
        @Override
        public void eventReceived(Action action, Pod pod) {
            long now = System.nanoTime();
            if (Readiness.isPodReady(pod)) {
                ready.complete(now);
            }
        }

        @Override
        public void onClose(WatcherException cause) {
            ready.completeExceptionally(cause);
        }
    }
}
