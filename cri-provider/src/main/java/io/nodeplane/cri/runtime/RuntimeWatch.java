package io.nodeplane.cri.runtime;

import static java.util.stream.Collectors.groupingBy;

import io.grpc.Status;
import io.nodeplane.agent.admission.RuntimeFeatures;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.cri.grpc.GrpcClient;
import io.nodeplane.cri.grpc.RpcException;
import io.nodeplane.cri.proto.Containerd;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.kube.metric.Meters;
import io.nodeplane.kube.retry.Backoff;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Notices when the runtime's health or any of its containers changes.
 *
 * <p>CRI has no event stream that every supported containerd serves, so it is polled. containerd's own exit events say
 * when a poll is worth it at once, which lets the regular one be slow.
 */
public final class RuntimeWatch {
    private static final Duration SLOW_POLL = Duration.ofSeconds(5);
    private static final Duration POLL_WITHOUT_EVENTS = Duration.ofSeconds(1);
    private static final Backoff RECHECKS = new Backoff(Duration.ofMillis(20), POLL_WITHOUT_EVENTS);

    /** Shorter than the time after which the control plane would give up on the node. */
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** A short outage is not reported, as even a moment of NotReady takes all the Node's pods out of their Services. */
    private static final Duration OUTAGE_TOLERATED = Duration.ofSeconds(30);

    /** Told the runtime's cgroup driver each time the runtime comes up. No pod runs for as long as it throws. */
    @FunctionalInterface
    public interface DriverListener {
        void follow(Optional<Boolean> usesSystemd) throws IOException;
    }

    private record Up(RuntimeHealth health, Instant time) {}

    private final GrpcClient rpc;
    private final InstantSource clock;
    private final CriCalls cri;
    private final CriRuntime runtime;
    private final DriverListener cgroups;
    private final Histogram relists;
    private final Histogram relistIntervals;

    private final Loop loop = new Loop("poll the container runtime", this::poll);

    /** The containers whose exit containerd has announced. CRI shows the exit a moment later. */
    private final Set<String> exiting = ConcurrentHashMap.newKeySet();

    private CompletableFuture<Status> subscription = CompletableFuture.completedFuture(Status.OK);
    private int rechecks;
    private OptionalLong lastRelist = OptionalLong.empty();
    private Runnable onHealthChange = () -> {};
    private Consumer<String> onPodChange = _ -> {};
    private volatile RuntimeHealth health = RuntimeHealth.UNCHECKED;
    private volatile Optional<Up> lastUp = Optional.empty();
    private volatile RuntimeSnapshot snapshot = RuntimeSnapshot.NOTHING;

    public RuntimeWatch(
            GrpcClient rpc,
            CriCalls cri,
            CriRuntime runtime,
            DriverListener cgroups,
            PrometheusRegistry registry,
            InstantSource clock) {
        this.clock = clock;
        this.cgroups = cgroups;
        this.rpc = rpc;
        this.cri = cri;
        this.runtime = runtime;
        Meters meters = new Meters(registry);
        relists = meters.durations("kubelet_pleg_relist_duration_seconds", "Time to list all sandboxes and containers");
        relistIntervals = meters.durations("kubelet_pleg_relist_interval_seconds", "Time between two lists");
        meters.gauge(
                "kubelet_running_pods",
                "Pods with a ready sandbox",
                sample -> sample.call((double) snapshot.readySandboxes().count()));
        meters.gauge(
                "kubelet_running_containers",
                "Containers, by state",
                sample -> snapshot.containers().stream()
                        .collect(groupingBy(each -> each.getState().name().toLowerCase(Locale.ROOT)))
                        .forEach((state, containers) -> sample.call(containers.size(), state)),
                "container_state");
    }

    /** {@code podListener} gets the UID of each pod that has changed. Neither listener may block. */
    public void start(Runnable healthListener, Consumer<String> podListener) {
        onHealthChange = healthListener;
        onPodChange = podListener;
        loop.start();
    }

    public RuntimeHealth health() {
        return health;
    }

    /** Like {@link #health}, but ignores an outage that has only just begun, as the runtime may be restarting. */
    public RuntimeHealth lastingHealth() {
        return lastUp.filter(up -> up.time().plus(OUTAGE_TOLERATED).isAfter(clock.instant()))
                .map(Up::health)
                .orElse(health);
    }

    /** The runtime snapshot from the last poll. */
    public RuntimeSnapshot snapshot() {
        return snapshot;
    }

    public RuntimeSnapshot freshSnapshot() throws IOException, InterruptedException {
        return new RuntimeSnapshot(runtime.listSandboxes(Map.of(), TIMEOUT), runtime.listContainers(Map.of(), TIMEOUT));
    }

    private Duration poll() throws IOException, InterruptedException {
        Set<String> announced = Set.copyOf(exiting);
        try {
            RuntimeHealth checked = checkHealth();
            subscribe();
            relist();
            report(checked);
        } catch (RpcException e) {
            report(new RuntimeHealth(
                    health.version(),
                    Optional.of("container runtime is down: " + e.getMessage()),
                    Optional.empty(),
                    health.features()));
            return POLL_WITHOUT_EVENTS;
        }

        Set<String> running = snapshot.runningIds();
        announced.stream().filter(id -> !running.contains(id)).forEach(exiting::remove);
        if (!exiting.isEmpty()) {
            return RECHECKS.after(++rechecks);
        }
        rechecks = 0;
        return subscription.isDone() || health.networkProblem().isPresent() ? POLL_WITHOUT_EVENTS : SLOW_POLL;
    }

    /** Asks the runtime now. */
    public RuntimeHealth checkHealth() throws RpcException, InterruptedException {
        String version = health.version();
        if (health.problem().isPresent() || subscription.isDone()) {
            Cri.Version reply =
                    cri.call("Version", Cri.Empty.getDefaultInstance(), Cri.Version.getDefaultInstance(), TIMEOUT);
            version = reply.getRuntimeName() + "://" + reply.getRuntimeVersion().replaceFirst("^v", "");
            Optional<Boolean> usesSystemd = runtime.usesSystemd();
            try {
                cgroups.follow(usesSystemd);
            } catch (IOException e) {
                return new RuntimeHealth(
                        version, Optional.of(Failures.describe(e)), Optional.empty(), featuresIn(status()));
            }
        }
        Cri.StatusReply status = status();
        return new RuntimeHealth(
                version,
                problem(status, "RuntimeReady").map(why -> "container runtime not ready: " + why),
                problem(status, "NetworkReady").map(why -> "container runtime network not ready: " + why),
                featuresIn(status));
    }

    private Cri.StatusReply status() throws RpcException, InterruptedException {
        return cri.call("Status", Cri.Empty.getDefaultInstance(), Cri.StatusReply.getDefaultInstance(), TIMEOUT);
    }

    private static RuntimeFeatures featuresIn(Cri.StatusReply status) {
        Map<String, RuntimeFeatures.Handler> handlers = new TreeMap<>();
        status.getHandlersList()
                .forEach(handler -> handlers.put(
                        handler.getName(),
                        new RuntimeFeatures.Handler(
                                handler.getFeatures().getRecursiveReadOnlyMounts(),
                                handler.getFeatures().getUserNamespaces())));
        return new RuntimeFeatures(handlers, status.getFeatures().getSupplementalGroupsPolicy());
    }

    private static Optional<String> problem(Cri.StatusReply status, String type) {
        return status.getStatus().getConditionsList().stream()
                .filter(condition -> condition.getType().equals(type) && !condition.getStatus())
                .map(condition ->
                        type + "=false reason:" + condition.getReason() + " message:" + condition.getMessage())
                .findFirst();
    }

    private void subscribe() {
        if (!subscription.isDone() || subscription.join().getCode() == Status.Code.UNIMPLEMENTED) {
            return;
        }
        var filter = Containerd.Subscription.newBuilder()
                .addFilters("namespace==\"k8s.io\",topic==\"/tasks/exit\"")
                .build();
        subscription = rpc.subscribe(
                "containerd.services.events.v1.Events/Subscribe",
                filter,
                Containerd.ExitEvent.getDefaultInstance(),
                event -> {
                    Containerd.ExitEvent.Exit exit = event.getPayload().getExit();
                    if (exit.getProcessId().equals(exit.getContainerId())) { // Otherwise an exec has exited.
                        exiting.add(exit.getContainerId());
                        loop.wake();
                    }
                });
        var _ = subscription.thenAccept(end -> {
            if (end.getCode() == Status.Code.UNAVAILABLE) {
                loop.wake();
            }
        });
    }

    private void relist() throws IOException, InterruptedException {
        long start = System.nanoTime();
        lastRelist.ifPresent(last -> relistIntervals.observe((start - last) / 1e9));
        lastRelist = OptionalLong.of(start);
        RuntimeSnapshot earlier = snapshot;
        snapshot = freshSnapshot();
        relists.observe((System.nanoTime() - start) / 1e9);
        snapshot.podsChangedSince(earlier).forEach(onPodChange);
    }

    private void report(RuntimeHealth checked) {
        if (checked.problem().isEmpty()) {
            lastUp = Optional.of(new Up(checked, clock.instant()));
        }
        if (!checked.equals(health)) {
            health = checked;
            onHealthChange.run();
        }
    }
}
