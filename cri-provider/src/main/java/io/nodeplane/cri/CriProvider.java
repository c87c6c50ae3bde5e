package io.nodeplane.cri;

import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.netty.channel.EventLoopGroup;
import io.nodeplane.agent.AgentParts;
import io.nodeplane.agent.PodAgent;
import io.nodeplane.agent.ProviderFactory;
import io.nodeplane.agent.admission.UnsupportedFields;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.node.ClusterAddresses;
import io.nodeplane.agent.pod.ManagedPod;
import io.nodeplane.agent.provider.BuiltInProvider;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.agent.summary.Summary;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.cri.cgroup.CgroupHierarchy;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.container.ContainerLimits;
import io.nodeplane.cri.container.RuntimeConfigs;
import io.nodeplane.cri.container.RuntimeHandlers;
import io.nodeplane.cri.container.UserNamespaces;
import io.nodeplane.cri.eviction.EvictionManager;
import io.nodeplane.cri.grpc.GrpcClient;
import io.nodeplane.cri.grpc.RpcException;
import io.nodeplane.cri.image.CredentialPlugin;
import io.nodeplane.cri.image.ImageCollector;
import io.nodeplane.cri.image.ImagePuller;
import io.nodeplane.cri.log.LogRotation;
import io.nodeplane.cri.probe.HandlerRunner;
import io.nodeplane.cri.probe.ProbeMetrics;
import io.nodeplane.cri.runtime.CriCalls;
import io.nodeplane.cri.runtime.CriRuntime;
import io.nodeplane.cri.runtime.ImageStore;
import io.nodeplane.cri.runtime.PodCidrs;
import io.nodeplane.cri.runtime.RuntimeHealth;
import io.nodeplane.cri.runtime.RuntimeWatch;
import io.nodeplane.cri.shutdown.GracefulShutdown;
import io.nodeplane.cri.stats.CadvisorMetrics;
import io.nodeplane.cri.stats.StatsProvider;
import io.nodeplane.cri.stats.Summariser;
import io.nodeplane.cri.stats.VolumeMetrics;
import io.nodeplane.cri.worker.ContainerStreams;
import io.nodeplane.cri.worker.PodFinder;
import io.nodeplane.cri.worker.PodLogs;
import io.nodeplane.cri.worker.PodWorkerFactory;
import io.nodeplane.cri.worker.PodWorkers;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.provider.ContainerUsage;
import io.nodeplane.provider.LogOptions;
import io.nodeplane.provider.ProviderException;
import io.nodeplane.provider.ProviderNode;
import io.nodeplane.provider.ProviderPod;
import io.nodeplane.provider.Terminal;
import io.nodeplane.provider.Tunnel;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Wires the provider's parts together, and passes the agent's calls on to them. */
public final class CriProvider implements BuiltInProvider {
    private static final Logger log = LoggerFactory.getLogger(CriProvider.class);

    private final AgentParts shared;
    private final AgentSettings settings;
    private final Capacity capacity;
    private final AgentEvents events;
    private final AgentEvents.About nodeEvents;
    private final InstantSource clock;
    private final EventLoopGroup network = PodAgent.eventLoop("agent-io");
    private final LogRotation.Guard logGuard = new LogRotation.Guard();
    private final Cgroups cgroups;
    private final CriRuntime runtime;
    private final RuntimeWatch runtimeWatch;
    private final PodCidrs podCidrs;
    private final ImageCollector images;
    private final NodePlugins plugins;
    private final PodWorkers workers;
    private final ContainerStreams streams;
    private final Optional<GracefulShutdown> shutdown;
    private final EvictionManager evictionManager;
    private final StatsProvider stats;
    private final Summariser summariser;
    private final PrometheusRegistry probeRegistry = new PrometheusRegistry();
    private final CountDownLatch runtimeChecked = new CountDownLatch(1);
    private volatile Optional<ProviderNode> node = Optional.empty();
    private volatile boolean allPodsKnown;
    private volatile List<String> hostIps = List.of();

    /** Starts nothing. */
    public CriProvider(AgentParts shared, ProviderFactory.NodeParts parts) throws IOException {
        this.shared = shared;
        settings = shared.settings();
        capacity = shared.capacity();
        events = shared.events();
        clock = shared.clock();
        nodeEvents = events.aboutNode(settings.node().name());
        PrometheusRegistry registry = shared.registry();
        AgentSettings.Endpoint endpoint = settings.runtime();
        GrpcClient rpc = new GrpcClient(endpoint.socket(), network);
        GrpcClient imageRpc = endpoint.imageSocket().equals(endpoint.socket())
                ? rpc
                : new GrpcClient(endpoint.imageSocket(), network);
        CriCalls cri = new CriCalls(rpc, imageRpc, endpoint.timeout(), registry);
        ImageStore store = new ImageStore(cri);
        runtime = new CriRuntime(cri);
        cgroups = new Cgroups(settings.limits(), CgroupHierarchy.detect(), registry);
        runtimeWatch = new RuntimeWatch(rpc, cri, runtime, this::prepareCgroups, registry, clock);
        podCidrs = new PodCidrs(
                runtime,
                runtimeWatch::health,
                () -> parts.registration().current().getSpec().getPodCIDRs());
        images = new ImageCollector(settings.images(), store, runtimeWatch, nodeEvents, clock);
        plugins = new NodePlugins(
                settings,
                capacity,
                shared.api(),
                parts.registration(),
                parts.volumesInUse(),
                network,
                events,
                new NodePlugins.Listeners(this::reportNode, this::refreshVolumes),
                registry,
                clock);
        workers = new PodWorkers(workerFactory(store, parts.addresses()), events, clock);
        streams = new ContainerStreams(runtime, settings.folders(), logGuard);
        shutdown = Optional.of(settings.shutdown())
                .filter(groups -> !groups.isEmpty())
                .map(groups -> new GracefulShutdown(groups, workers::all, nodeEvents, this::reportNode, clock));
        stats = new StatsProvider(
                capacity,
                settings.limits().reserved(),
                settings.provider().secondNode(),
                settings.folders(),
                cgroups,
                runtime,
                store);
        evictionManager = new EvictionManager(
                settings.eviction(), stats, images, workers, nodeEvents, registry, this::reportNode, clock);
        summariser = new Summariser(settings.node().name(), stats, workers::all, clock);
        VolumeMetrics.register(registry, workers::all);
    }

    @Override
    public String name() {
        return AgentSettings.Provider.CRI;
    }

    @Override
    public void start(ProviderNode ourNode) throws IOException, InterruptedException {
        node = Optional.of(ourNode);
        plugins.adopt(runtimeWatch, runtime);
        try {
            prepareCgroups(runtime.usesSystemd());
        } catch (RpcException e) {
            log.debug("The cgroup driver waits for the runtime: {}", e.getMessage());
        }
        Directories.make(settings.folders().pods(), 0750);
        runtimeWatch.start(this::runtimeChanged, workers::podChanged);
        podCidrs.start();
        plugins.start(workers);
        shutdown.ifPresent(each -> each.start());
        images.start(() -> allPodsKnown);
        evictionManager.start(() -> runtimeWatch.health().problem().isEmpty(), () -> allPodsKnown);
        LogRotation rotation = new LogRotation(settings.logs(), runtime::reopenLog, logGuard, clock);
        Loop.every(
                settings.logs().period(),
                "rotate the logs",
                new PodLogs(workers, settings.folders(), rotation)::rotateDue);
    }

    @Override
    public void connect() {
        plugins.connect();
    }

    @Override
    public void nodeChanged() {
        podCidrs.wake();
        List<String> before = hostIps;
        hostIps = node.map(ProviderNode::addresses).orElse(List.of());
        if (!hostIps.equals(before)) {
            workers.wakeAll();
        }
    }

    @Override
    public void allPodsAreKnown() {
        allPodsKnown = true;
        plugins.allPodsAreKnown();
        Loop.every(
                Duration.ofMinutes(1),
                "remove the links to logs that have gone",
                settings.folders()::deleteDanglingLinks);
    }

    @Override
    public void ping() throws IOException, InterruptedException {
        RuntimeHealth health = lastingHealth();
        Optional<String> problem = Optional.of("node is shutting down")
                .filter(_ -> isShuttingDown())
                .or(health::problem)
                .or(health::networkProblem);
        if (problem.isPresent()) {
            throw ProviderException.unavailable(problem.get());
        }
    }

    @Override
    public NodeStatus nodeStatus() throws InterruptedException {
        return new CriNodeStatus(
                        capacity,
                        plugins.devices(),
                        lastingHealth(),
                        evictionManager.pressures(),
                        images.largest(settings.node().mostImages()))
                .toStatus();
    }

    @Override
    public boolean isShuttingDown() {
        return shutdown.isPresent() && shutdown.get().isUnderWay();
    }

    @Override
    public Set<String> deviceResources() {
        return plugins.devices().total().byResource().keySet();
    }

    @Override
    public List<String> unsupported(Pod object) {
        NodePod pod = NodePod.of(object, Origin.API);
        return Stream.concat(
                        UnsupportedFields.in(pod, runtimeWatch.health().features()).stream(),
                        settings.provider().secondNode() ? SecondNodeFields.in(pod).stream() : Stream.empty())
                .toList();
    }

    @Override
    public void create(ProviderPod pod) {
        workers.add((ManagedPod) pod);
    }

    @Override
    public void update(ProviderPod pod) throws ProviderException {
        workers.update(pod.uid());
    }

    @Override
    public void stop(String uid, Duration grace) throws ProviderException {
        workers.stop(uid, grace);
    }

    @Override
    public void delete(String uid) throws ProviderException, InterruptedException {
        workers.erase(uid);
    }

    @Override
    public List<ObjectMeta> list() throws IOException, InterruptedException {
        RuntimeHealth health = runtimeWatch.health();
        if (health.version().isEmpty()) {
            throw ProviderException.unavailable(health.problem().orElseThrow());
        }
        return new PodFinder(runtimeWatch, settings.folders(), cgroups, plugins.allocators).findAll();
    }

    @Override
    public void logs(String uid, String container, LogOptions options, OutputStream out)
            throws IOException, InterruptedException {
        streams.logs(workers.get(uid), container, options, out);
    }

    @Override
    public void exec(String uid, String container, List<String> command, Terminal client)
            throws IOException, InterruptedException {
        streams.exec(workers.get(uid).report(), container, command, client);
    }

    @Override
    public void attach(String uid, String container, Terminal client) throws IOException, InterruptedException {
        streams.attach(workers.get(uid).report(), container, client);
    }

    @Override
    public void portForward(String uid, Tunnel client) throws IOException, InterruptedException {
        streams.portForward(workers.get(uid).report(), client);
    }

    @Override
    public List<ContainerUsage> usage() throws IOException, InterruptedException {
        return summarise(false).pods().stream()
                .flatMap(pod -> pod.containers().stream()
                        .map(container -> new ContainerUsage(
                                pod.podRef().uid(),
                                container.name(),
                                Duration.ofNanos(container.cpu().usageCoreNanoSeconds()),
                                container.memory().workingSetBytes())))
                .toList();
    }

    @Override
    public Summary summarise(boolean withStorage) throws IOException, InterruptedException {
        return summariser.summarise(withStorage);
    }

    @Override
    public MetricSnapshots containerMetrics() throws IOException {
        return CadvisorMetrics.of(stats, workers.all(), clock.instant());
    }

    @Override
    public MetricSnapshots probeMetrics() {
        return probeRegistry.scrape();
    }

    /** Waits for the first check, or a restart would make the Node NotReady for a moment. */
    private RuntimeHealth lastingHealth() throws InterruptedException {
        runtimeChecked.await();
        return runtimeWatch.lastingHealth();
    }

    private void prepareCgroups(Optional<Boolean> runtimeUsesSystemd) throws IOException {
        if (cgroups.follow(runtimeUsesSystemd, capacity.total())
                && settings.limits().perQos()) {
            if (settings.provider().secondNode()) {
                cgroups.weighRoot(capacity.total());
            }
            nodeEvents.normal("NodeAllocatableEnforced", "Updated Node Allocatable limit across pods");
        }
    }

    private PodWorkerFactory workerFactory(ImageStore store, ClusterAddresses addresses) {
        PodFolders folders = settings.folders();
        ContainerLimits limits = new ContainerLimits(settings.limits(), cgroups, capacity.total());
        UserNamespaces users = new UserNamespaces(folders, settings.pods().idsPerPod(), Path.of("/etc"));
        Optional<ApiClient> api = shared.api();
        List<CredentialPlugin> logins = settings.images().credentialProviders().stream()
                .map(provider -> new CredentialPlugin(provider, api))
                .toList();
        return new PodWorkerFactory(
                shared.configData(),
                runtime,
                runtimeWatch::health,
                new RuntimeConfigs(
                        settings.pods(),
                        folders,
                        limits,
                        new RuntimeHandlers(api, runtimeWatch::health),
                        users,
                        shared.services(),
                        events),
                new ImagePuller(
                        store, images, settings.images().parallelPulls(), folders.root(), logins, events, clock),
                new HandlerRunner(runtime, network, new ProbeMetrics(shared.registry(), probeRegistry)),
                plugins.volumes,
                plugins.allocators,
                capacity.allocatable(),
                logGuard,
                addresses::hostIps,
                events,
                shared.registry(),
                clock);
    }

    private void reportNode() {
        node.ifPresent(ProviderNode::changed);
    }

    private void refreshVolumes() {
        workers.refreshVolumes();
    }

    private void runtimeChanged() {
        RuntimeHealth health = runtimeWatch.health();
        health.problem().ifPresentOrElse(log::warn, () -> log.info("The runtime {} is ready", health.version()));
        runtimeChecked.countDown();
        workers.wakeAll();
        podCidrs.wake();
        reportNode();
    }
}
