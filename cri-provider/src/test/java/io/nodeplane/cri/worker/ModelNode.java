package io.nodeplane.cri.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.admission.RuntimeFeatures;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.ConfigDataWatches;
import io.nodeplane.agent.config.AgentFlags;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.pod.DesiredPod;
import io.nodeplane.agent.pod.ManagedPod;
import io.nodeplane.agent.pod.PodContext;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.TestPods;
import io.nodeplane.agent.task.Job;
import io.nodeplane.cri.allocation.Allocators;
import io.nodeplane.cri.cgroup.CgroupHierarchy;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.container.ContainerLimits;
import io.nodeplane.cri.container.RuntimeConfigs;
import io.nodeplane.cri.container.RuntimeHandlers;
import io.nodeplane.cri.container.UserNamespaces;
import io.nodeplane.cri.image.ImageCollector;
import io.nodeplane.cri.image.ImagePuller;
import io.nodeplane.cri.log.LogRotation;
import io.nodeplane.cri.probe.HandlerRunner;
import io.nodeplane.cri.probe.ProbeMetrics;
import io.nodeplane.cri.runtime.ImageStore;
import io.nodeplane.cri.runtime.RuntimeHealth;
import io.nodeplane.cri.volume.StorageMetrics;
import io.nodeplane.cri.volume.VolumePlugins;
import io.nodeplane.kube.event.Event;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;

/** One pod's real worker, on a model runtime and a clock that only the test moves. */
final class ModelNode {
    static final Instant START = Instant.parse("2026-01-01T00:00:00Z");
    static final RuntimeHealth HEALTHY =
            new RuntimeHealth("test://1", Optional.empty(), Optional.empty(), RuntimeFeatures.NONE);

    private final AtomicReference<Instant> now = new AtomicReference<>(START);
    private final InstantSource clock = now::get;
    private final List<Event> events = new CopyOnWriteArrayList<>();
    private final PodWorkerFactory workers;
    private PodWorker worker;

    final ModelRuntime runtime = new ModelRuntime(clock);
    final ModelImageService images;

    ModelNode(Path folder) throws IOException {
        images = new ModelImageService(folder.resolve("socket"), clock);
        workers = workers(folder);
    }

    void run(String spec) {
        worker = workers.create(
                new ManagedPod(
                        DesiredPod.toRun(TestPods.pod(spec)),
                        PodContext.standalone(true, List.of(), events::add, clock),
                        () -> {}),
                () -> {});
        worker.start();
    }

    void pass(int seconds) {
        now.set(now.get().plusSeconds(seconds));
        worker.wake();
    }

    void exit(String container, int code) {
        runtime.exit(container, code);
        worker.wake();
    }

    PodStatus status() {
        return worker.report().status();
    }

    ContainerStatus statusOf(String container) {
        return NodePod.statusOf(container, status()).orElseThrow();
    }

    /** Each as "reason: message". */
    List<String> events() {
        return events.stream()
                .map(event -> event.reason() + ": " + event.message())
                .toList();
    }

    /** A state is {@code Running}, {@code Terminated} or a waiting reason. */
    void awaitState(String container, String state) {
        eventually(() -> assertThat(stateOf(container)).as(container).isEqualTo(state));
    }

    /** The worker has threads of its own. */
    static void eventually(Runnable assertion) {
        await().atMost(Duration.ofMinutes(1))
                .pollInterval(Duration.ofMillis(10))
                .untilAsserted(assertion::run);
    }

    void stop() throws InterruptedException {
        Job erasing = Job.start(worker::erase);
        eventually(() -> {
            pass(1);
            assertThat(erasing.hasEnded()).isTrue();
        });
        images.stop();
    }

    private String stateOf(String container) {
        PodStatus status = status();
        return NodePod.waitingReason(container, status)
                .or(() -> NodePod.statusOf(container, status)
                        .map(found -> found.getState().getRunning() != null ? "Running" : "Terminated"))
                .orElse("unreported");
    }

    /** With no API server, pod cgroups or network, and none of this machine's resolvers or registry logins. */
    private PodWorkerFactory workers(Path folder) throws IOException {
        Files.writeString(folder.resolve("config.json"), "{\"auths\": {}}");
        Path config = Files.writeString(folder.resolve("config.yaml"), """
                apiVersion: kubelet.config.k8s.io/v1beta1
                kind: KubeletConfiguration
                cgroupsPerQOS: false
                resolvConf: ""
                """);
        AgentSettings settings = AgentSettings.read(AgentFlags.of("node-a", config.toString()), _ -> {});
        PodFolders folders = new PodFolders(folder, folder.resolve("logs"), folder.resolve("links"));
        Cgroups cgroups = new Cgroups(
                settings.limits(), new CgroupHierarchy.Unified(folder.resolve("cgroups")), new PrometheusRegistry());
        PrometheusRegistry registry = new PrometheusRegistry();
        AgentEvents recorder = events::add;
        ImageStore store = images.store(registry);
        ImageCollector collector =
                new ImageCollector(settings.images(), store, /* runtime= */ null, recorder.aboutNode("node-a"), clock);
        ContainerLimits limits =
                new ContainerLimits(settings.limits(), cgroups, ResourceList.NONE.with(ResourceList.MEMORY, 1));
        return new PodWorkerFactory(
                new ConfigDataWatches(Optional.empty()),
                runtime,
                () -> HEALTHY,
                new RuntimeConfigs(
                        settings.pods(),
                        folders,
                        limits,
                        new RuntimeHandlers(Optional.empty(), () -> HEALTHY),
                        new UserNamespaces(folders, 65_536, folder),
                        List::of,
                        recorder),
                new ImagePuller(store, collector, 1, folder, List.of(), recorder, clock),
                new HandlerRunner(runtime, /* network= */ null, new ProbeMetrics(registry, new PrometheusRegistry())),
                new VolumePlugins(
                        new StorageMetrics(new PrometheusRegistry()),
                        folders,
                        Optional.empty(),
                        ResourceList.NONE,
                        Node::new,
                        List.of(),
                        InstantSource.system()),
                new Allocators(settings.limits().placement(), /* machine= */ null),
                ResourceList.NONE,
                new LogRotation.Guard(),
                List::of,
                recorder,
                registry,
                clock);
    }
}
