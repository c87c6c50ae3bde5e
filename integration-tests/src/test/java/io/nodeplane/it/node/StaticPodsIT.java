package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.it.node.Patience.throughout;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.sun.net.httpserver.HttpServer;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Quantity;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.LabNode;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/** Pods that come from files and from a URL. */
@NodeTest
class StaticPodsIT {
    private static final String SERVING = "containers: [{name: main, command: [serve, %s]}]";

    @Test
    void aManifestRunsIsMirroredAndFollowsItsFile(Scenario lab) {
        LabPod mirror = lab.staticPod("web", SERVING.formatted("first")).awaitReady();
        assertThat(mirror.now().getMetadata().getAnnotations())
                .containsEntry("kubernetes.io/config.source", "file")
                .containsKeys("kubernetes.io/config.mirror", "kubernetes.io/config.hash");
        assertThat(mirror.now().getMetadata().getOwnerReferences())
                .extracting(OwnerReference::getKind, OwnerReference::getName)
                .containsExactly(tuple("Node", lab.node().name()));
        assertThat(mirror.awaitFile("/www/index.html")).startsWith("first");
        String uid = mirror.uid();
        String container = mirror.containerId();

        mirror.delete();
        mirror.await("to be made again", pod -> !pod.getMetadata().getUid().equals(uid))
                .awaitReady();
        assertThat(mirror.containerId()).isEqualTo(container);

        String secondUid = mirror.uid();
        lab.staticPod("web", SERVING.formatted("second"));
        mirror.await("to be replaced", pod -> !pod.getMetadata().getUid().equals(secondUid))
                .awaitReady();
        assertThat(mirror.awaitFile("/www/index.html")).startsWith("second");
        assertThat(runningPods(lab.node())).containsOnlyOnce(mirror.name());

        Shell.run("rm", lab.node().agent().manifests().resolve("web.yaml").toString());
        mirror.awaitGone();
        eventually(() -> assertThat(runningPods(lab.node())).doesNotContain(mirror.name()));
    }

    @Test
    void withNoApiServerPodsRunFromFilesAndFromAUrl(Scenario lab) throws IOException {
        LabNode node = lab.bootNode();
        var page = new AtomicReference<>(
                Documents.json(Manifests.pod("default", "fetched", "containers: [{name: main}]")));
        HttpServer server = serve(node, page);
        try {
            Manifests.writeStatic(
                    node, Manifests.pod("default", "filed", "{hostNetwork: true, " + SERVING.formatted("alone") + "}"));
            node.agent()
                    .configure("{staticPodURL: 'http://%s:%d/pods', httpCheckFrequency: 1s}"
                            .formatted(
                                    node.machine().gateway(),
                                    server.getAddress().getPort()))
                    .addFlags("--root-dir=/var/lib/elsewhere")
                    .startAlone();
            String filed = "filed-" + node.name();
            String fetched = "fetched-" + node.name();

            eventually(() -> assertThat(runningPods(node)).containsExactlyInAnyOrder(filed, fetched));
            eventually(
                    () -> assertThat(node.machine().get("127.0.0.1", 8080, "/").body())
                            .startsWith("alone"));
            assertThat(node.machine().list("/var/lib/elsewhere/pods")).hasSize(2);

            page.set("not a pod");
            throughout(
                    Duration.ofSeconds(3), () -> assertThat(runningPods(node)).contains(fetched));

            page.set("");
            eventually(() -> assertThat(runningPods(node)).containsExactly(filed));
        } finally {
            server.stop(0);
        }
    }

    @Test
    void aManifestIsReadAsKubernetesReadsYaml(Scenario lab) {
        Path file = Scratch.write(
                lab.node().agent().manifests().resolve("typed.yaml"), """
                apiVersion: v1
                kind: Pod
                metadata: {name: typed, namespace: %s, uid: 0123456789abcdef0123456789abcdef}
                spec:
                  terminationGracePeriodSeconds: 1
                  fromTheFuture: 1
                  volumes:
                  - {name: self, downwardAPI: {defaultMode: 0440, items: [{path: uid, fieldRef: {fieldPath: metadata.uid}}]}}
                  containers:
                  - name: main
                    image: %s
                    command: [serve]
                    securityContext: {runAsGroup: 1_000, readOnlyRootFilesystem: off, allowPrivilegeEscalation: no}
                    resources: {limits: {memory: 0x4000000}}
                    readinessProbe: {tcpSocket: {port: 0x1F90}, periodSeconds: 1}
                    volumeMounts: [{name: self, mountPath: /self}]
                """.formatted(lab.namespace(), Image.BUSYBOX));

        LabPod mirror = lab.podNamed("typed-" + lab.node().name()).awaitReady();

        assertThat(mirror.sh("stat -L -c %a /self/uid; id -g; cat /self/uid").lines())
                .containsExactly("440", "1000", "0123456789abcdef0123456789abcdef");
        assertThat(mirror.now()
                        .getSpec()
                        .getContainers()
                        .getFirst()
                        .getResources()
                        .getLimits()
                        .get("memory"))
                .isEqualByComparingTo(new Quantity("64Mi"));
        Shell.run("rm", file.toString());
    }

    /** The kubelet runs any file whose name has no leading dot, and stops a pod whose file no longer parses. */
    @Test
    @OursOnly
    void backupsAreIgnoredAndABrokenManifestStopsNothing(Scenario lab) {
        Path folder = lab.joinNode("{}").agent().manifests();
        String stray = Documents.yaml(Manifests.pod(lab.namespace(), "stray", "containers: [{name: main}]"));
        for (String name : List.of(".stray.yaml.swp", "stray.yaml~", "stray.yaml.bak", "#stray.yaml#")) {
            Scratch.write(folder.resolve(name), stray);
        }
        LabPod mirror = lab.staticPod("steady", "containers: [{name: main}]").awaitReady();
        String container = mirror.containerId();

        Scratch.write(folder.resolve("steady.yaml"), "spec: {containers: [");

        eventually(() -> assertThat(lab.node().agent().log()).contains("steady.yaml"));
        throughout(Duration.ofSeconds(3), () -> {
            assertThat(lab.node().containerd().tasks())
                    .extracting(Containerd.Task::id)
                    .contains(container);
            assertThat(mirror.condition("Ready")).isEqualTo("True");
            assertThat(lab.podsOf("stray")).isEmpty();
        });
    }

    private static List<String> runningPods(LabNode node) {
        return node.containerd().tasks().stream()
                .filter(task -> task.name().equals("main"))
                .map(Containerd.Task::pod)
                .toList();
    }

    private static HttpServer serve(LabNode node, AtomicReference<String> page) throws IOException {
        HttpServer server =
                HttpServer.create(new InetSocketAddress(node.machine().gateway(), 0), 0);
        server.createContext("/pods", exchange -> {
            try (exchange) {
                exchange.sendResponseHeaders(200, 0);
                exchange.getResponseBody().write(page.get().getBytes(UTF_8));
            }
        });
        server.start();
        return server;
    }
}
