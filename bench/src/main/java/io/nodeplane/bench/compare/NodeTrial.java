package io.nodeplane.bench.compare;

import static java.util.stream.Collectors.joining;

import io.nodeplane.bench.report.Figure;
import io.nodeplane.bench.report.Metric;
import io.nodeplane.bench.report.Subject;
import io.nodeplane.cri.proto.Csi;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.Wait;
import io.nodeplane.lab.node.BarePods;
import io.nodeplane.lab.node.Claims;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.NodeCluster;
import io.nodeplane.lab.node.Rack;
import io.nodeplane.lab.node.TestCsiDriver;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** One side's nodes. Each set-up has a new one. */
record NodeTrial(Subject subject, Method method, Consumer<Figure> figures, NodeCluster cluster, Rack rack) {
    private static final Duration BEFORE_IDLE = Duration.ofSeconds(5);
    /** The kubelet looks at its containers once a second. Pods that come back to back fall into step with that. */
    private static final int MOST_MILLIS_BETWEEN_PODS = 1000;

    private static final int FEW_PODS = 11;
    private static final int PODS_AT_ONCE = 100;
    private static final int PODS_OF_A_FULL_NODE = 110;

    private static final String PLAIN = "containers: [{name: main}]";
    /** It probes as often as the usual liveness and readiness probes together, and does not hold Ready up. */
    private static final String PROBED = """
            containers:
            - name: main
              command: [serve, hello]
              livenessProbe: {httpGet: {port: 8080}, periodSeconds: 5, failureThreshold: 100}
            """;

    /** Pods that come now and then, an idle time, and pods with volumes. */
    void oneByOne() {
        try (LabNode node = boot()) {
            floor(node, Metric.POD_FLOOR, MOST_MILLIS_BETWEEN_PODS);
            try (PodTimer pods = join(node)) {
                timeEach(
                        Metric.POD_READY,
                        subject.size(),
                        MOST_MILLIS_BETWEEN_PODS,
                        i -> pods.millisToReady(List.of("pod-" + i), PLAIN));
                Usage agent = idle(node, Metric.IDLE_CPU);
                figures.accept(Figure.reading(subject, Metric.SETTLED_MEMORY, agent.residentMebibytes()));
                figures.accept(Figure.reading(subject, Metric.PEAK_MEMORY, agent.peakMebibytes()));
                withCsiVolumes(node, pods);
            }
        }
    }

    /** With containerd's files on the real disk. */
    void backToBack() {
        String disk = Shell.run(
                        "mktemp",
                        "--directory",
                        Path.of("bench/target/containerd.XXXXXX")
                                .toAbsolutePath()
                                .toString())
                .strip();
        try (LabNode node = boot()) {
            node.containerd().moveTo(Path.of(disk));
            floor(node, Metric.BACK_TO_BACK_FLOOR, 0);
            try (PodTimer pods = join(node)) {
                timeEach(
                        Metric.BACK_TO_BACK_READY,
                        subject.size(),
                        0,
                        i -> pods.millisToReady(List.of("pod-" + i), PLAIN));
            }
        } finally {
            Shell.run("rm", "-rf", "--one-file-system", disk);
        }
    }

    /** Many pods at once, and an idle time with the node full. */
    void allAtOnce() {
        List<String> names = IntStream.range(0, PODS_OF_A_FULL_NODE)
                .mapToObj(i -> "pod-" + i)
                .toList();
        if (!subject.upstream()) {
            floorOfAll(names.subList(0, PODS_AT_ONCE));
        }
        try (LabNode node = boot();
                PodTimer pods = join(node)) {
            Usage agent = new Usage(node.agent().processes());
            agent.awaitIdle(BEFORE_IDLE);
            double before = agent.cpuMillis();
            double millis = pods.millisToReady(names.subList(0, PODS_AT_ONCE), PROBED);
            figures.accept(Figure.reading(subject, Metric.BURST_READY, millis / 1e3));
            figures.accept(Figure.reading(subject, Metric.BURST_CPU, (agent.cpuMillis() - before) / 1e3));
            var _ = pods.millisToReady(names.subList(PODS_AT_ONCE, names.size()), PROBED);
            var _ = idle(node, Metric.FULL_IDLE_CPU);
        }
    }

    private LabNode boot() {
        return rack.boot(new Variant(subject.upstream(), "iptables", subject.tools()));
    }

    private PodTimer join(LabNode node) {
        cluster.join(node);
        cluster.awaitNamespace("default");
        return new PodTimer(cluster, node);
    }

    private void floor(LabNode node, Metric metric, int mostMillisBetween) {
        if (subject.upstream()) {
            return;
        }
        try (BarePods pods = new BarePods(node.machine())) {
            timeEach(metric, FEW_PODS, mostMillisBetween, i -> {
                long start = System.nanoTime();
                pods.start("bare-" + i);
                return (System.nanoTime() - start) / 1e6;
            });
        }
    }

    private void floorOfAll(List<String> names) {
        try (LabNode node = boot();
                ExecutorService callers = Executors.newVirtualThreadPerTaskExecutor()) {
            BarePods pods = new BarePods(node.machine()); // They end with the machine.
            long start = System.nanoTime();
            names.stream()
                    .map(name -> CompletableFuture.runAsync(() -> pods.start(name), callers))
                    .toList()
                    .forEach(CompletableFuture::join);
            figures.accept(Figure.reading(subject, Metric.BURST_FLOOR, (System.nanoTime() - start) / 1e9));
        }
    }

    /** The driver stages and needs no attachment, which the kubelet would wait seconds for. Each pod has a volume of its own. */
    private void withCsiVolumes(LabNode node, PodTimer pods) {
        try (TestCsiDriver driver = new TestCsiDriver(
                node.name() + ".lab.test", node.machine(), cluster.api(), Csi.Capabilities.Type.STAGE_UNSTAGE_VOLUME)) {
            driver.socket().listen();
            String claims = IntStream.range(0, FEW_PODS)
                    .mapToObj(i -> Claims.onDriver("default", node.name() + "-" + i, driver.name()))
                    .collect(joining("---\n"));
            cluster.kubectl()
                    .feed(
                            "# YAML\n" + driver.object("attachRequired: false") + "\n---\n" + claims,
                            "create",
                            "--filename=-")
                    .orThrow();
            cluster.kubectl().run("wait", "pvc", "--all", "--for=jsonpath={.status.phase}=Bound", "--timeout=2m");
            timeEach(
                    Metric.CSI_POD_READY,
                    FEW_PODS,
                    MOST_MILLIS_BETWEEN_PODS,
                    i -> pods.millisToReady(List.of("csi-" + i), Claims.user(node.name() + "-" + i)));
        }
    }

    private void timeEach(Metric metric, int count, int mostMillisBetween, IntToDoubleFunction startPod) {
        Random pauses = new Random(1);
        List<Double> millis = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            Wait.pause(Duration.ofMillis(pauses.nextInt(mostMillisBetween + 1)));
            millis.add(startPod.applyAsDouble(i));
        }
        figures.accept(Figure.median(subject, metric, millis));
    }

    private Usage idle(LabNode node, Metric metric) {
        Usage agent = new Usage(node.agent().processes());
        Usage runtime = new Usage(List.of(node.containerd().process()));
        Wait.pause(BEFORE_IDLE);
        double agentBefore = agent.cpuMillis();
        double runtimeBefore = runtime.cpuMillis();
        Wait.pause(method.idle());
        double percentPerMilli = 100.0 / method.idle().toMillis();
        figures.accept(Figure.reading(subject, metric, (agent.cpuMillis() - agentBefore) * percentPerMilli));
        if (metric == Metric.IDLE_CPU) {
            figures.accept(Figure.reading(
                    subject, Metric.RUNTIME_IDLE_CPU, (runtime.cpuMillis() - runtimeBefore) * percentPerMilli));
        }
        return agent;
    }
}
