package io.nodeplane.agent.pod;

import io.nodeplane.agent.probe.Checks;
import io.nodeplane.agent.resource.Amounts;
import java.time.InstantSource;
import java.util.List;
import io.nodeplane.agent.image.ImagePuller;
import io.nodeplane.agent.cri.ContainerRuntime;
import io.nodeplane.agent.plan.Steps;
import java.util.function.Supplier;
import static java.util.Objects.requireNonNullElse;
import io.fabric8.kubernetes.api.model.LifecycleHandler;
import io.fabric8.kubernetes.api.model.node.v1.RuntimeClass;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.container.RuntimeConfigs;
import io.nodeplane.agent.cri.Run;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.image.ImageException;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.plan.Notes;
import io.nodeplane.agent.plan.PodView;
import io.nodeplane.agent.plan.Step;
import io.nodeplane.agent.probe.Target;
import io.nodeplane.agent.proto.Cri;
import io.nodeplane.agent.downward.DownwardApi;
import io.nodeplane.agent.spec.Member;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.volume.PodVolumes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** Pulls a container's image, creates the container, starts it and runs its hook. */
record ContainerStarter(ContainerRuntime runtime, RuntimeConfigs configs, ImagePuller images, Checks checks, Stopper stopper, Resizer resizer, Amounts allocatable, Supplier<List<String>> hostIps, Events recorder, PodMetrics metrics, InstantSource clock) {
    private static final Duration RETRY = Duration.ofSeconds(10);

    /** A failure becomes the container's waiting reason, and holds up none of its siblings. */
    void start(PodView view, Step.Start start, PodVolumes volumes, Notebook notebook, Cancellation cancellation) throws InterruptedException {
        NodePod pod = view.pod();
        Member member = start.member();
        Events.About events = recorder.about(pod, member);
        String stage = "CreateContainerConfigError";
        metrics.startedContainers.labelValues(PodMetrics.typeOf(member)).inc();
        try {
            // CRI wants it again with each container, and cannot give it back. A restarted agent has only the spec.
            Cri.SandboxConfig sandbox =
                    configs.sandbox(pod, start.sandbox().attempt());
            Cri.Image image =
                    cancellation.allowFor(() -> images.ensure(pod, member, volumes.payloads(), sandbox));
            int attempt = start.attempt() > 0 ? start.attempt() : attemptAfterLogs(pod, member);
            DownwardApi self = new DownwardApi(
                    pod,
                    view.ips(hostIps.get()), hostIps.get(),
                    allocatable);
            Cri.ContainerConfig config = configs
                    .container(
                            new RuntimeConfigs.Attempt(member, attempt, start.crashes(), image, target(view, member)),
                            self,
                            volumes.payloads(),
                            volumes.mounted());
            Path log = configs.folders().log(pod, member.name(), attempt);
            Files.createDirectories(log.resolveSibling(""));
            resizer.fitCgroup(view);

            stage = "CreateContainerError";
            String id = runtime.create(start.sandbox().id(), sandbox, config);
            events.normal("Created", "Created container: " + member.name());
            notebook.edit(
                    member,
                    notes -> notes.starting(member.hooks().getPostStart() != null)
                            .apply(id, member));

            stage = "RunContainerError";
            runtime.start(id);
            events.normal("Started", "Started container " + member.name());
            link(configs.folders().logLink(pod, member.name(), id), log, events);

            stage = "PostStartHookError";
            postStart(view, member, id, notebook, cancellation);
        } catch (ImageException e) {
            setBack(member, e.reason(), e, notebook, events);
        } catch (IOException e) {
            setBack(member, stage, e, notebook, events);
        }
    }

    private void postStart(PodView view, Member member, String id, Notebook notebook, Cancellation cancellation)
            throws IOException, InterruptedException {
        LifecycleHandler hook = member.hooks().getPostStart();
        if (hook == null) {
            return;
        }
        Target target = stopper.target(view, member.spec(), id);
        try {
            cancellation.allow(
                    () -> checks.hook(hook, target, recorder.about(view.pod())));
        } catch (IOException e) {
            recorder
                    .about(view.pod(), member)
                    .warning("FailedPostStartHook", "PostStartHook failed: " + Failures.describe(e));
            notebook.edit(member, notes -> notes.condemn(id));
            stopper.one(view, member, id, clock.instant().plus(view.pod().grace()), "FailedPostStartHook");
            throw e;
        } finally {
            notebook.edit(member, notes -> notes.starting(false));
        }
    }

    private void setBack(Member member, String reason, IOException failure, Notebook notebook, Events.About events) {
        boolean pull = reason.equals(Notes.PULL_FAILED);
        String message = Failures.describe(failure);
        events.warning("Failed", "Error: " + (failure instanceof ImageException ? reason : message));
        metrics
                .failedContainers
                .labelValues(reason, PodMetrics.typeOf(member))
                .inc();
        Instant now = clock.instant();
        notebook.edit(
                member,
                notes -> notes.failed(new Notes.Setback(
                        reason,
                        message,
                        member.hash(),
                        now,
                        now.plus(pull ? Steps.CONTAINER_BACKOFF.after(notes.failedPulls() + 1) : RETRY))));
    }

    /** The runtime may have forgotten earlier runs whose logs are still here. */
    private int attemptAfterLogs(NodePod pod, Member member) throws IOException {
        return Trees.list(configs.folders().logs(pod).resolve(member.name())).stream()
                .map(Trees::nameOf)
                .filter(name -> name.matches("\\d{1,9}\\.log"))
                .mapToInt(name -> Integer.parseInt(name.replace(".log", "")) + 1)
                .max()
                .orElse(0);
    }

    private static Optional<String> target(PodView view, Member member) throws IOException {
        if (member.target().isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(view.state()
                .running(member.target())
                .map(Run::id)
                .orElseThrow(() -> new IOException("the target container " + member.target() + " is not running")));
    }

    private static void link(Path link, Path log, Events.About events) {
        try {
            Files.createDirectories(link.resolveSibling(""));
            Files.createSymbolicLink(link, log);
        } catch (IOException e) {
            events.warning("FailedLogLink", "Log shippers will not find this container: " + Failures.describe(e));
        }
    }
}
