package io.nodeplane.agent.contract;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.pod.DesiredPod;
import io.nodeplane.agent.pod.ManagedPod;
import io.nodeplane.agent.pod.PodContext;
import io.nodeplane.agent.provider.BuiltInProvider;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.source.StaticManifest;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Job;
import io.nodeplane.document.YamlFile;
import io.nodeplane.provider.LogOptions;
import io.nodeplane.provider.PodProvider;
import io.nodeplane.provider.ProviderException;
import io.nodeplane.provider.ProviderNode;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Drives a provider through the life of a pod, as the agent would, and checks each answer. The checks build on each other,
 * so the first that fails ends the run.
 */
public final class ProviderContract {
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final Duration POLL = Duration.ofMillis(50);
    private static final Duration GRACE = Duration.ofSeconds(1);
    private static final LogOptions WHOLE_LOG =
            new LogOptions(false, false, false, Optional.empty(), OptionalLong.empty(), OptionalLong.empty());

    private record Check(String promise, Job.Work test) {}

    /** The Node of a cluster that has given it a range from those for documentation. */
    private record CheckedNode(String name, Path folder, List<String> addresses, List<String> podCidrs, List<Pod> pods)
            implements ProviderNode {
        @Override
        public void changed() {}
    }

    private final PodProvider provider;
    private final ProviderNode node;
    private final InstantSource clock;
    private final ManagedPod pod;

    /** It has the same name as the first, and another UID. */
    private final ManagedPod successor;

    /** The manifest has one pod that the provider can run, and that runs until it is stopped. */
    public ProviderContract(
            PodProvider provider, ProviderNode node, Path manifest, AgentEvents events, InstantSource clock)
            throws IOException {
        this.provider = provider;
        this.clock = clock;
        this.node = new CheckedNode(node.name(), node.folder(), node.addresses(), List.of("192.0.2.0/24"), List.of());
        List<NodePod> pods = new StaticManifest(node.name(), Origin.FILE, List.of())
                .read(List.of(YamlFile.readOne(manifest)), _ -> {});
        if (pods.size() != 1) {
            throw new IOException(manifest + ": must have exactly one pod");
        }
        PodContext context =
                PodContext.standalone(provider instanceof BuiltInProvider, node.addresses(), events, clock);
        Supplier<ManagedPod> fresh =
                () -> new ManagedPod(DesiredPod.toRun(pods.getFirst().withUid(newUid())), context, () -> {});
        this.pod = fresh.get();
        this.successor = fresh.get();
    }

    /** Gives the consumer a line for each check, and returns whether all have passed. */
    public boolean check(Consumer<String> results) throws InterruptedException {
        for (Check check : checks()) {
            try {
                check.test().run();
                results.accept("ok      " + check.promise());
            } catch (IOException | RuntimeException e) {
                results.accept("FAILED  " + check.promise() + ": " + Failures.describe(e));
                cleanUp(results);
                return false;
            }
        }
        return true;
    }

    private List<Check> checks() {
        return List.of(
                new Check("it starts, answers a ping and describes the Node", this::starts),
                new Check("it supports the pod", () -> {
                    List<String> fields = provider.unsupported(pod.pod());
                    require(fields.isEmpty(), "it lacks " + String.join(", ", fields));
                }),
                new Check("a pod that it never had is absent", this::knowsWhatIsAbsent),
                new Check("a created pod runs, is ready and is listed", () -> creates(pod)),
                new Check("a second create and an update restart nothing", this::repeatsHarmlessly),
                new Check("logs and statistics work, or say that they are unsupported", this::answersOptionalCalls),
                new Check("a second pod of the same name runs beside the first", () -> creates(successor)),
                new Check("a stopped pod ends with every container terminated, and the other runs on", this::stops),
                new Check("a deleted pod is no longer listed, and can be deleted again", () -> deletes(pod)),
                new Check("a pod can be deleted without being stopped", () -> deletes(successor)));
    }

    private void starts() throws IOException, InterruptedException {
        provider.start(node);
        eventually(provider::ping);
        var _ = ResourceList.of(provider.nodeStatus().getCapacity());
    }

    private void knowsWhatIsAbsent() throws IOException, InterruptedException {
        String unknown = newUid();
        require(!isListed(unknown), "it lists a UID that it was never given");
        requireAbsent("stop", () -> provider.stop(unknown, GRACE));
        tolerate(
                ProviderException.Kind.UNSUPPORTED,
                () -> requireAbsent(
                        "logs", () -> provider.logs(unknown, container(), WHOLE_LOG, OutputStream.nullOutputStream())));
        tolerate(ProviderException.Kind.ABSENT, () -> provider.delete(unknown));
    }

    private void creates(ManagedPod which) throws IOException, InterruptedException {
        eventually(() -> provider.create(which));
        eventually(() -> requireRunning(which));
        require(isListed(which.uid()), "list does not have it");
    }

    private void repeatsHarmlessly() throws IOException, InterruptedException {
        List<ContainerStatus> before = containersOf(pod);
        provider.create(pod);
        Pod labelled = pod.pod();
        labelled.getMetadata().getLabels().put("edited", "true");
        pod.follow(DesiredPod.toRun(NodePod.of(labelled, Origin.FILE)));
        provider.update(pod);
        Thread.sleep(GRACE.multipliedBy(2));
        require(
                containersOf(pod).equals(before),
                "the containers' statuses have changed to " + Json.write(containersOf(pod)));
    }

    private void answersOptionalCalls() throws IOException, InterruptedException {
        tolerate(
                ProviderException.Kind.UNSUPPORTED,
                () -> provider.logs(pod.uid(), container(), WHOLE_LOG, OutputStream.nullOutputStream()));
        eventually(() -> tolerate(
                ProviderException.Kind.UNSUPPORTED,
                () -> require(
                        provider.usage().stream()
                                .anyMatch(usage -> usage.podUid().equals(pod.uid())),
                        "usage does not have the pod")));
    }

    private void stops() throws IOException, InterruptedException {
        provider.stop(pod.uid(), GRACE);
        eventually(() -> require(
                pod.reported().filter(NodePod::isTerminal).isPresent()
                        && containersOf(pod).stream()
                                .allMatch(status -> status.getState() != null
                                        && status.getState().getTerminated() != null),
                describe(pod)));
        provider.stop(pod.uid(), Duration.ZERO);
        requireRunning(successor);
    }

    private void deletes(ManagedPod which) throws IOException, InterruptedException {
        eventually(() -> provider.delete(which.uid()));
        require(!isListed(which.uid()), "list still has it");
        tolerate(ProviderException.Kind.ABSENT, () -> provider.delete(which.uid()));
    }

    private void cleanUp(Consumer<String> results) throws InterruptedException {
        for (ManagedPod each : List.of(pod, successor)) {
            try {
                if (!Job.within(
                        GRACE.multipliedBy(30),
                        () -> tolerate(ProviderException.Kind.ABSENT, () -> provider.delete(each.uid())))) {
                    throw new IOException("delete has not returned");
                }
            } catch (IOException | RuntimeException e) {
                results.accept("        pod " + each.uid() + " may be left: " + Failures.describe(e));
            }
        }
    }

    private static void requireRunning(ManagedPod which) throws IOException {
        List<ContainerStatus> containers = containersOf(which);
        require(
                which.reported()
                                .filter(status -> "Running".equals(status.getPhase()))
                                .isPresent()
                        && containers.size()
                                == which.desired().pod().spec().getContainers().size()
                        && containers.stream()
                                .allMatch(status -> Boolean.TRUE.equals(status.getReady())
                                        && status.getState() != null
                                        && status.getState().getRunning() != null),
                describe(which));
    }

    private boolean isListed(String uid) throws IOException, InterruptedException {
        return provider.list().stream().anyMatch(listed -> uid.equals(listed.getUid()));
    }

    private String container() {
        return pod.desired().pod().spec().getContainers().getFirst().getName();
    }

    /** Tries again after any failure that may pass. */
    private void eventually(Job.Work test) throws IOException, InterruptedException {
        Instant end = clock.instant().plus(PATIENCE);
        while (true) {
            try {
                test.run();
                return;
            } catch (IOException e) {
                if (clock.instant().isAfter(end)
                        || (e instanceof ProviderException known
                                && known.kind() != ProviderException.Kind.UNAVAILABLE)) {
                    throw e;
                }
                Thread.sleep(POLL);
            }
        }
    }

    private static void requireAbsent(String name, Job.Work call) throws IOException, InterruptedException {
        tolerate(ProviderException.Kind.ABSENT, () -> {
            call.run();
            throw new IOException(name + " has returned; it must throw ProviderException.absent");
        });
    }

    private static void tolerate(ProviderException.Kind kind, Job.Work call) throws IOException, InterruptedException {
        try {
            call.run();
        } catch (ProviderException e) {
            if (e.kind() != kind) {
                throw e;
            }
        }
    }

    private static void require(boolean holds, String complaint) throws IOException {
        if (!holds) {
            throw new IOException(complaint);
        }
    }

    private static List<ContainerStatus> containersOf(ManagedPod which) {
        return which.reported().map(PodStatus::getContainerStatuses).orElse(List.of());
    }

    private static String describe(ManagedPod which) {
        return which.reported()
                .map(status -> "its last report is " + Json.write(status))
                .orElse("it has reported nothing");
    }

    private static String newUid() {
        return UUID.randomUUID().toString();
    }
}
