package io.nodeplane.cri.worker;

import static io.nodeplane.agent.spec.TestPods.pod;
import static io.nodeplane.cri.worker.ModelNode.HEALTHY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Node;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.ConfigDataWatches;
import io.nodeplane.agent.config.AgentFlags;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.pod.DesiredPod;
import io.nodeplane.agent.pod.ManagedPod;
import io.nodeplane.agent.pod.PodContext;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.task.Job;
import io.nodeplane.cri.allocation.Allocators;
import io.nodeplane.cri.cgroup.CgroupHierarchy;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.container.ContainerLimits;
import io.nodeplane.cri.container.RuntimeConfigs;
import io.nodeplane.cri.container.RuntimeHandlers;
import io.nodeplane.cri.container.UserNamespaces;
import io.nodeplane.cri.log.LogRotation;
import io.nodeplane.cri.probe.HandlerRunner;
import io.nodeplane.cri.probe.ProbeMetrics;
import io.nodeplane.cri.runtime.PodState;
import io.nodeplane.cri.volume.StorageMetrics;
import io.nodeplane.cri.volume.VolumePlugins;
import io.nodeplane.kube.event.Event;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A worker adopts a pod that runs, and sees it out. */
class PodWorkerTest {

    private static final String SPEC = "{terminationGracePeriodSeconds: 3600, containers: [{name: main, image: i}]}";

    private final OnePodRuntime runtime = new OnePodRuntime();
    private volatile Runnable onProgress = () -> {};
    private final List<Event> notes = new CopyOnWriteArrayList<>();
    private PodWorker worker;

    @BeforeEach
    void adopt(@TempDir Path folder) throws IOException {
        worker = workers(folder)
                .create(
                        new ManagedPod(
                                DesiredPod.toRun(pod(SPEC)),
                                PodContext.standalone(true, List.of(), notes::add, InstantSource.system()),
                                () -> {}),
                        () -> onProgress.run());
        worker.start();
        awaitPhase("Running");
    }

    @AfterEach
    void anErasedPodLeavesNothing() {
        onProgress = () -> {};
        await().atMost(Duration.ofMinutes(1)).until(Job.start(worker::erase)::hasEnded);
        assertThat(runtime.state()).isEqualTo(PodState.NOTHING);
    }

    /** Repeated, because the first time is slow enough for the worker to look again anyway. */
    @RepeatedTest(3)
    void aRoundBetweenTheReleaseAndTheEndOfItsActionReportsHowTheContainersEnded() {
        onProgress = () -> {
            worker.volumesChanged(); // Like any wake-up that is no news of the runtime.
            awaitPhase("Succeeded", "Failed");
        };

        worker.stop(Duration.ofSeconds(30));

        assertThat(awaitPhase("Succeeded", "Failed")).isEqualTo("Succeeded");
        assertThat(exitCode()).isZero();
    }

    @Test
    void aSecondDeletionWithLessGraceCutsTheFirstShort() {
        runtime.ignoresSigterm = true;
        worker.stop(Duration.ofHours(1));
        await().atMost(Duration.ofMinutes(1)).until(() -> runtime.signalled);
        assertThat(worker.isActive()).isTrue();

        worker.stop(Duration.ofSeconds(0));

        awaitPhase("Failed");
        assertThat(exitCode()).isEqualTo(137);
    }

    @Test
    void anUnexpectedExceptionShowsInTheStatusAndInOneEventUntilItIsOver() {
        runtime.broken = true;
        for (int round = 0; round < 3; round++) {
            int looks = runtime.looks.get();
            worker.wake();
            await().until(() -> runtime.looks.get() > looks);
        }

        await().untilAsserted(() ->
                assertThat(worker.report().status().getMessage()).contains("IllegalStateException: broken"));
        assertThat(notes).map(Event::reason).containsExactly("InternalError");
        runtime.broken = false;
        await().until(() -> worker.report().status().getReason() == null);
    }

    private String awaitPhase(String... phases) {
        return await().atMost(Duration.ofMinutes(1))
                .pollInterval(Duration.ofMillis(10))
                .until(() -> String.valueOf(worker.report().status().getPhase()), List.of(phases)::contains);
    }

    private int exitCode() {
        ContainerStatus main = worker.report().status().getContainerStatuses().getFirst();
        return main.getState().getTerminated().getExitCode();
    }

    /** A node with no API server, pod cgroups, images or network. */
    private PodWorkerFactory workers(Path folder) throws IOException {
        Path config = Files.writeString(
                folder.resolve("config.yaml"),
                "{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, cgroupsPerQOS: false}");
        AgentSettings settings = AgentSettings.read(AgentFlags.of("node-a", config.toString()), _ -> {});
        PodFolders folders = new PodFolders(folder, folder.resolve("logs"), folder.resolve("links"));
        Cgroups cgroups = new Cgroups(
                settings.limits(), new CgroupHierarchy.Unified(folder.resolve("cgroups")), new PrometheusRegistry());
        PrometheusRegistry registry = new PrometheusRegistry();
        AgentEvents events = notes::add;
        return new PodWorkerFactory(
                new ConfigDataWatches(Optional.empty()),
                runtime,
                () -> HEALTHY,
                new RuntimeConfigs(
                        settings.pods(),
                        folders,
                        new ContainerLimits(settings.limits(), cgroups, ResourceList.NONE.with(ResourceList.MEMORY, 1)),
                        new RuntimeHandlers(Optional.empty(), () -> HEALTHY),
                        new UserNamespaces(folders, 65_536, folder),
                        List::of,
                        events),
                /* images= */ null,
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
                events,
                registry,
                InstantSource.system());
    }
}
