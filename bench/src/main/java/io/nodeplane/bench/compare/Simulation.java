package io.nodeplane.bench.compare;

import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Wait;
import io.nodeplane.lab.node.Documents;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** Measures one process that is 500 simulated Nodes with 10,000 pods, on a real API server. Upstream has no peer for it. */
public final class Simulation {
    private static final int NODES = 500;
    private static final int PODS = 10_000;
    private static final int WRITERS = 4;
    private static final Duration LONGEST = Duration.ofMinutes(15);
    private static final Duration SETTLING = Duration.ofSeconds(30);

    /** What a Deployment's pod has, after the API server has added its defaults and a token's volume. */
    private static final String POD = """
    metadata:
      generateName: web-5d8f7c9b6d-
      namespace: default
      labels: {app: web, pod-template-hash: 5d8f7c9b6d}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f7c9b6d, uid: 0b6f1a52-7c1e-4d0a-9a57-3f2c8e4d6b19}]
    spec:
      nodeName: NODE
      tolerations: [{key: nodeplane.io/provider, operator: Exists}]
      containers: [{name: web, image: "web:1", ports: [{containerPort: 8080}], resources: {requests: {cpu: 100m, memory: 64Mi}}}]
    """;

    private Simulation() {}

    static void main() {
        try (ControlPlane plane = ControlPlane.attachOrStart();
                KubernetesClient api = plane.admin();
                Daemon nodeplane = new Daemon(List.of(
                        Shell.variable("NODEPLANE_BIN"),
                        "--pod-provider=simulated",
                        "--simulated-nodes=" + NODES,
                        "--hostname-override=sim",
                        "--node-ip=" + ControlPlane.ADDRESS,
                        "--without-proxy",
                        "--root-dir=" + Scratch.folder("simulation"),
                        "--kubeconfig=" + plane.kubeconfig("token: admin-token")))) {
            Usage usage = new Usage(List.of(ProcessHandle.of(nodeplane.pid()).orElseThrow()));
            Instant start = Instant.now();
            await(nodeplane, "the Nodes", () -> api.nodes().list().getItems().size() == NODES);
            System.out.printf(
                    "%,d Nodes registered after %d s%n",
                    NODES, Duration.between(start, Instant.now()).toSeconds());
            for (int node = 1; node <= NODES; node++) {
                api.nodes()
                        .withName("sim-" + node)
                        .patch(
                                PatchContext.of(PatchType.JSON_MERGE),
                                "{\"spec\": {\"podCIDR\": \"10.%d.%d.0/24\"}}".formatted(128 + node / 256, node % 256));
            }

            start = Instant.now();
            createPods(api);
            await(
                    nodeplane,
                    "the pods",
                    () -> api.pods()
                            .withoutField("status.phase", "Running")
                            .list(new ListOptionsBuilder().withLimit(1L).build())
                            .getItems()
                            .isEmpty());
            System.out.printf(
                    "%,d pods created and Running after %d s%n",
                    PODS, Duration.between(start, Instant.now()).toSeconds());

            double busy = usage.cpuMillis();
            Wait.pause(SETTLING);
            System.out.printf(
                    "Memory: %.0f MiB settled, %.0f MiB at the peak%n",
                    usage.residentMebibytes(), usage.peakMebibytes());
            System.out.printf(
                    "CPU: %.0f s until then, and %.0f%% of a core since%n",
                    busy / 1000, 100 * (usage.cpuMillis() - busy) / SETTLING.toMillis());
            System.out.println("Warnings: "
                    + nodeplane
                            .log()
                            .lines()
                            .filter(line -> !line.startsWith("I"))
                            .count());
        }
    }

    private static void createPods(KubernetesClient api) {
        api.resource(Documents.parse("metadata: {name: default, namespace: default}", ServiceAccount.class))
                .create();
        try (ExecutorService writers = Executors.newFixedThreadPool(WRITERS)) {
            IntStream.range(0, PODS)
                    .mapToObj(i -> CompletableFuture.runAsync(
                            () -> api.resource(
                                            Documents.parse(POD.replace("NODE", "sim-" + (1 + i % NODES)), Pod.class))
                                    .create(),
                            writers))
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }

    private static void await(Daemon nodeplane, String what, BooleanSupplier done) {
        Wait.until(() -> what + "; the log ends:\n" + nodeplane.endOfLog(10), LONGEST, () -> {
            Wait.pause(Duration.ofSeconds(2));
            if (!nodeplane.isAlive()) {
                throw new IllegalStateException("nodeplane has ended:\n" + nodeplane.endOfLog(10));
            }
            return done.getAsBoolean();
        });
    }
}
