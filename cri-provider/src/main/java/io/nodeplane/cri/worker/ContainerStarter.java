package io.nodeplane.cri.worker;

import io.fabric8.kubernetes.api.model.LifecycleHandler;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.downward.DownwardApi;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Job;
import io.nodeplane.cri.allocation.Allocators;
import io.nodeplane.cri.container.RuntimeConfigs;
import io.nodeplane.cri.image.ImageException;
import io.nodeplane.cri.image.ImagePuller;
import io.nodeplane.cri.plan.ContainerNotes;
import io.nodeplane.cri.plan.PodView;
import io.nodeplane.cri.plan.Step;
import io.nodeplane.cri.plan.Steps;
import io.nodeplane.cri.probe.HandlerRunner;
import io.nodeplane.cri.probe.ProbeTarget;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.ContainerRuntime;
import io.nodeplane.cri.volume.MountedVolume;
import io.nodeplane.cri.volume.PodVolumes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Pulls a container's image, creates the container, starts it and runs its hook. */
record ContainerStarter(
        ContainerRuntime runtime,
        RuntimeConfigs configs,
        ImagePuller images,
        HandlerRunner handlers,
        ContainerStopper stopper,
        PodResizer resizer,
        Allocators allocators,
        ResourceList allocatable,
        Supplier<List<String>> hostIps,
        AgentEvents recorder,
        PodMetrics metrics,
        InstantSource clock) {
    private static final Duration RETRY = Duration.ofSeconds(10);

    /** A failure becomes the container's waiting reason, and holds up none of its siblings. */
    void start(PodView view, Step.Start start, PodVolumes volumes, ReasonCache reasonCache, Cancellation cancellation)
            throws InterruptedException {
        NodePod pod = view.pod();
        PodContainer podContainer = start.podContainer();
        AgentEvents.About events = recorder.about(pod, podContainer);
        String stage = "CreateContainerConfigError";
        metrics.startedContainers.labelValues(PodMetrics.typeOf(podContainer)).inc();
        try {
            // CRI needs the sandbox config with each container and cannot return it, so it is rebuilt from the spec.
            Cri.SandboxConfig sandbox = configs.sandbox(pod, start.sandbox().attempt());
            Cri.Image image =
                    cancellation.allowFor(() -> images.ensure(pod, podContainer, volumes.configData(), sandbox));
            int attempt = start.attempt() > 0 ? start.attempt() : attemptAfterLogs(pod, podContainer);
            DownwardApi self = new DownwardApi(pod, view.ips(hostIps.get()), hostIps.get(), allocatable);
            var next = new RuntimeConfigs.Attempt(
                    podContainer, attempt, start.crashes(), image, target(view, podContainer));
            Cri.ContainerConfig plain = configOf(next, self, volumes, cancellation);
            Cri.ContainerConfig config = cancellation.allowFor(() -> allocators.configure(pod, podContainer, plain));
            Path log = configs.folders().log(pod, podContainer.name(), attempt);
            Files.createDirectories(log.resolveSibling(""));
            resizer.fitCgroup(view);

            stage = "CreateContainerError";
            String id = runtime.create(start.sandbox().id(), sandbox, config);
            events.normal("Created", "Created container: " + podContainer.name());
            boolean hasHook = podContainer.hooks().getPostStart() != null;
            reasonCache.edit(podContainer, notes -> notes.starting(hasHook).apply(id, podContainer));

            stage = "RunContainerError";
            runtime.start(id);
            events.normal("Started", "Started container " + podContainer.name());
            link(configs.folders().logLink(pod, podContainer.name(), id), log, events);

            stage = "PostStartHookError";
            postStart(view, podContainer, id, reasonCache, cancellation);
        } catch (ImageException e) {
            setBack(podContainer, e.reason(), e, reasonCache, events);
        } catch (IOException e) {
            setBack(podContainer, stage, e, reasonCache, events);
        }
    }

    /** Binding a subPath looks into its volume, which hangs if that is on a dead server. */
    private Cri.ContainerConfig configOf(
            RuntimeConfigs.Attempt attempt, DownwardApi self, PodVolumes volumes, Cancellation cancellation)
            throws IOException, InterruptedException {
        Map<String, MountedVolume> mounted = volumes.mounted();
        Job.Call<Cri.ContainerConfig> build = () -> configs.container(attempt, self, volumes.configData(), mounted);
        return mounted.values().stream().anyMatch(MountedVolume::mayHang)
                ? cancellation.allowFor(() -> Job.isolate(build))
                : build.get();
    }

    private void postStart(
            PodView view, PodContainer podContainer, String id, ReasonCache reasonCache, Cancellation cancellation)
            throws IOException, InterruptedException {
        LifecycleHandler hook = podContainer.hooks().getPostStart();
        if (hook == null) {
            return;
        }
        ProbeTarget target = stopper.target(view, podContainer.spec(), id);
        try {
            cancellation.allow(() -> handlers.hook(hook, target, recorder.about(view.pod())));
        } catch (IOException e) {
            recorder.about(view.pod(), podContainer)
                    .warning("FailedPostStartHook", "PostStartHook failed: " + Failures.describe(e));
            stopper.condemn(view, podContainer, id, view.pod().grace(), "FailedPostStartHook", reasonCache);
            throw e;
        } finally {
            reasonCache.edit(podContainer, notes -> notes.starting(false));
        }
    }

    private void setBack(
            PodContainer podContainer,
            String reason,
            IOException failure,
            ReasonCache reasonCache,
            AgentEvents.About events) {
        boolean pull = reason.equals(ContainerNotes.PULL_FAILED);
        String message = Failures.describe(failure);
        events.warning("Failed", "Error: " + (failure instanceof ImageException ? reason : message));
        metrics.failedContainers
                .labelValues(reason, PodMetrics.typeOf(podContainer))
                .inc();
        Instant now = clock.instant();
        reasonCache.edit(podContainer, notes -> {
            Instant retry = now.plus(pull ? Steps.CONTAINER_BACKOFF.after(notes.failedPulls() + 1) : RETRY);
            return notes.failed(new ContainerNotes.StartFailure(reason, message, podContainer.hash(), now, retry));
        });
    }

    /** The runtime may have forgotten earlier attempts whose logs are still here. */
    private int attemptAfterLogs(NodePod pod, PodContainer podContainer) throws IOException {
        return Directories.list(configs.folders().logs(pod).resolve(podContainer.name())).stream()
                .map(Directories::nameOf)
                .filter(name -> name.matches("\\d{1,9}\\.log"))
                .mapToInt(name -> Integer.parseInt(name.replace(".log", "")) + 1)
                .max()
                .orElse(0);
    }

    private static Optional<String> target(PodView view, PodContainer podContainer) throws IOException {
        if (podContainer.target().isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(view.state()
                .running(podContainer.target())
                .map(ContainerAttempt::id)
                .orElseThrow(
                        () -> new IOException("the target container " + podContainer.target() + " is not running")));
    }

    private static void link(Path link, Path log, AgentEvents.About events) {
        try {
            Files.createDirectories(link.resolveSibling(""));
            Files.createSymbolicLink(link, log);
        } catch (IOException e) {
            events.warning("FailedLogLink", "Log shippers will not find this container: " + Failures.describe(e));
        }
    }
}
