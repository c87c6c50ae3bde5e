package io.nodeplane.agent.pod;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.LifecycleHandler;
import io.fabric8.kubernetes.api.model.node.v1.RuntimeClass;
import io.nodeplane.agent.api.Api;
import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.container.RuntimeConfigs;
import io.nodeplane.agent.cri.Run;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.image.ImageException;
import io.nodeplane.agent.loop.BackOff;
import io.nodeplane.agent.loop.Failures;
import io.nodeplane.agent.plan.Notes;
import io.nodeplane.agent.plan.PodView;
import io.nodeplane.agent.plan.Step;
import io.nodeplane.agent.probe.Target;
import io.nodeplane.agent.proto.Cri;
import io.nodeplane.agent.spec.DownwardApi;
import io.nodeplane.agent.spec.Member;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.volume.PodVolumes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** Starts one pod's sandbox and containers. */
record Starter(Facilities node, Notebook notebook, Stopper stopper, PodVolumes volumes) {
    private static final Duration RETRY = Duration.ofSeconds(10);

    void sandbox(PodView view, int attempt) throws IOException, InterruptedException {
        NodePod pod = view.pod();
        if (attempt > 0) {
            node.events().about(pod).normal("SandboxChanged", "Pod sandbox changed, it will be killed and re-created.");
            stopper.everything(view, Instant.now().plus(pod.grace()));
        }
        node.metrics().startedPods.inc();
        try {
            node.cgroups().ensure(pod);
        } catch (IOException e) {
            node.metrics().failedPods.inc();
            node.events()
                    .about(pod)
                    .warning("FailedCreatePodContainer", "unable to make the pod's cgroup: " + Failures.describe(e));
            throw e;
        }
        try {
            Files.createDirectories(node.folders().logs(pod));
            node.runtime().runSandbox(node.configs().sandbox(pod, attempt), handler(pod));
        } catch (IOException e) {
            node.metrics().failedPods.inc();
            node.events()
                    .about(pod)
                    .warning("FailedCreatePodSandBox", "Failed to create pod sandbox: " + Failures.describe(e));
            throw e;
        }
    }

    /** A failure becomes the container's waiting reason, and holds up none of its siblings. */
    void container(PodView view, Step.Start start, Cancellation cancellation) throws InterruptedException {
        NodePod pod = view.pod();
        Member member = start.member();
        Events.About events = node.events().about(pod, member);
        String stage = "CreateContainerConfigError";
        node.metrics().startedContainers.labelValues(PodMetrics.typeOf(member)).inc();
        try {
            // CRI wants it again with each container, and cannot give it back. A restarted agent has only the spec.
            Cri.SandboxConfig sandbox =
                    node.configs().sandbox(pod, start.sandbox().attempt());
            Cri.Image image =
                    cancellation.allowFor(() -> node.images().ensure(pod, member, volumes.payloads(), sandbox));
            int attempt = start.attempt() > 0 ? start.attempt() : attemptAfterLogs(pod, member);
            DownwardApi self = new DownwardApi(
                    pod,
                    view.ips(node.hostIps().get()),
                    node.hostIps().get(),
                    node.volumes().allocatable());
            Cri.ContainerConfig config = node.configs()
                    .container(
                            new RuntimeConfigs.Attempt(member, attempt, start.crashes(), image, target(view, member)),
                            self,
                            volumes.payloads(),
                            volumes.mounted());
            Path log = node.folders().log(pod, member.name(), attempt);
            Files.createDirectories(log.resolveSibling(""));
            new Resizer(node, notebook).fitCgroup(view);

            stage = "CreateContainerError";
            String id = node.runtime().create(start.sandbox().id(), sandbox, config);
            events.normal("Created", "Created container: " + member.name());
            notebook.edit(
                    member,
                    notes -> notes.starting(member.hooks().getPostStart() != null)
                            .apply(id, member));

            stage = "RunContainerError";
            node.runtime().start(id);
            events.normal("Started", "Started container " + member.name());
            link(node.folders().logLink(pod, member.name(), id), log, events);

            stage = "PostStartHookError";
            postStart(view, member, id, cancellation);
        } catch (ImageException e) {
            setBack(member, e.reason(), e, events);
        } catch (IOException e) {
            setBack(member, stage, e, events);
        }
    }

    private void postStart(PodView view, Member member, String id, Cancellation cancellation)
            throws IOException, InterruptedException {
        LifecycleHandler hook = member.hooks().getPostStart();
        if (hook == null) {
            return;
        }
        Target target = stopper.target(view, member.spec(), id);
        try {
            cancellation.allow(
                    () -> node.checks().hook(hook, target, node.events().about(view.pod())));
        } catch (IOException e) {
            node.events()
                    .about(view.pod(), member)
                    .warning("FailedPostStartHook", "PostStartHook failed: " + Failures.describe(e));
            notebook.edit(member, notes -> notes.condemn(id));
            stopper.one(view, member, id, Instant.now().plus(view.pod().grace()), "FailedPostStartHook");
            throw e;
        } finally {
            notebook.edit(member, notes -> notes.starting(false));
        }
    }

    private void setBack(Member member, String reason, IOException failure, Events.About events) {
        boolean pull = reason.equals(Notes.PULL_FAILED);
        String message = Failures.describe(failure);
        events.warning("Failed", "Error: " + (failure instanceof ImageException ? reason : message));
        node.metrics()
                .failedContainers
                .labelValues(reason, PodMetrics.typeOf(member))
                .inc();
        Instant now = Instant.now();
        notebook.edit(
                member,
                notes -> notes.failed(new Notes.Setback(
                        reason,
                        message,
                        member.hash(),
                        now,
                        now.plus(pull ? BackOff.OF_CONTAINERS.after(notes.failedPulls() + 1) : RETRY))));
    }

    /** The runtime may have forgotten earlier runs whose logs are still here. */
    private int attemptAfterLogs(NodePod pod, Member member) throws IOException {
        return Trees.list(node.folders().logs(pod).resolve(member.name())).stream()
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

    private String handler(NodePod pod) throws IOException, InterruptedException {
        String name = requireNonNullElse(pod.spec().getRuntimeClassName(), "");
        if (name.isEmpty()) {
            return "";
        }
        Api api = node.api().orElseThrow(() -> new IOException("there is no API server to read the RuntimeClass from"));
        return api.get(Api.path("/apis/node.k8s.io/v1/runtimeclasses/%s", name), RuntimeClass.class)
                .getHandler();
    }
}
