package io.nodeplane.agent;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import io.fabric8.kubernetes.api.model.Service;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.nodeplane.agent.admission.Admission;
import io.nodeplane.agent.api.AgentEventRecorder;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.agent.cgroup.CgroupHierarchy;
import io.nodeplane.agent.cgroup.Cgroups;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.container.ContainerLimits;
import io.nodeplane.agent.container.RuntimeConfigs;
import io.nodeplane.agent.container.RuntimeHandlers;
import io.nodeplane.agent.container.ServiceLink;
import io.nodeplane.agent.container.UserNamespaces;
import io.nodeplane.agent.credential.ServingCertificate;
import io.nodeplane.agent.cri.CriCalls;
import io.nodeplane.agent.cri.CriRuntime;
import io.nodeplane.agent.cri.ImageStore;
import io.nodeplane.agent.cri.RuntimeHealth;
import io.nodeplane.agent.cri.RuntimeWatch;
import io.nodeplane.agent.eviction.EvictionManager;
import io.nodeplane.agent.grpc.GrpcClient;
import io.nodeplane.agent.grpc.RpcException;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.KubeletLock;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.host.NodeAddresses;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.image.CredentialPlugin;
import io.nodeplane.agent.image.ImageCollector;
import io.nodeplane.agent.image.ImagePuller;
import io.nodeplane.agent.log.LogRotation;
import io.nodeplane.agent.node.ClusterAddresses;
import io.nodeplane.agent.node.NodeLease;
import io.nodeplane.agent.node.NodeRegistration;
import io.nodeplane.agent.node.NodeReporter;
import io.nodeplane.agent.node.NodeStatusBuilder;
import io.nodeplane.agent.pod.OrphanFinder;
import io.nodeplane.agent.pod.PodLogs;
import io.nodeplane.agent.pod.PodManager;
import io.nodeplane.agent.pod.PodWorkerFactory;
import io.nodeplane.agent.probe.HandlerRunner;
import io.nodeplane.agent.server.AgentServer;
import io.nodeplane.agent.shutdown.GracefulShutdown;
import io.nodeplane.agent.source.ApiPods;
import io.nodeplane.agent.source.FilePods;
import io.nodeplane.agent.source.PodSource;
import io.nodeplane.agent.source.StaticManifest;
import io.nodeplane.agent.source.UrlPods;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.agent.stats.StatsProvider;
import io.nodeplane.agent.stats.Summariser;
import io.nodeplane.agent.stats.VolumeMetrics;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.event.EventWriter;
import io.nodeplane.kube.event.Reporter;
import io.nodeplane.kube.informer.ObjectCache;
import io.nodeplane.kube.informer.Resource;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Wires the agent's parts together. Each part retries its own failures, so nothing ends it once it has started. */
public final class PodAgent {
    private static final Logger log = LoggerFactory.getLogger(PodAgent.class);

    private final AgentSettings settings;
    private final Optional<ApiClient> api;
    private final String version;
    private final InstantSource clock;

    @SuppressWarnings("unused") // Kept only so that the lock is not garbage collected.
    private final FileLock lock;

    private final EventLoopGroup network = eventLoop("agent-io");
    private final NodeSystemInfo system = Machine.describe();
    private final LogRotation.Guard logGuard = new LogRotation.Guard();
    private final Optional<EventWriter> eventWriter;
    private final AgentEvents events;
    private final AgentEvents.About nodeEvents;
    private final NodeAddresses addresses;
    private final Capacity capacity;
    private final Cgroups cgroups;
    private final CriRuntime runtime;
    private final RuntimeWatch runtimeWatch;
    private final ImageCollector images;
    private final Optional<ObjectCache<ServiceLink>> services;
    private final NodeRegistration node;
    private final ClusterAddresses clusterAddresses;
    private final Optional<ApiPods> apiPods;
    private final NodePlugins plugins;
    private final Optional<GracefulShutdown> shutdown;
    private final PodManager pods;
    private final EvictionManager evictionManager;
    private final NodeReporter reporter;
    private final ServingCertificate certificate;
    private final AgentServer server;

    /** Checks the host and takes the root directory, and starts nothing. Without an API server only static pods run. */
    public PodAgent(
            AgentSettings settings,
            Optional<ApiClient> api,
            String version,
            PrometheusRegistry registry,
            InstantSource clock)
            throws IOException, InterruptedException {
        this.settings = settings;
        this.api = api;
        this.version = version;
        this.clock = clock;
        AgentSettings.Identity identity = settings.node();
        PodFolders folders = settings.folders();
        addresses = new NodeAddresses(identity.ips(), identity.name());
        lock = KubeletLock.exclude(folders.root());

        capacity = Capacity.of(
                Machine.capacity(folders.root()),
                settings.limits(),
                settings.eviction().thresholds());
        eventWriter = api.map(server -> new EventWriter(
                server, Reporter.KUBELET, identity.name(), identity.eventsPerSecond(), identity.eventBurst()));
        events = new AgentEventRecorder(event -> eventWriter.ifPresent(writer -> writer.accept(event)));
        nodeEvents = events.aboutNode(identity.name());

        AgentSettings.Endpoint endpoint = settings.runtime();
        GrpcClient rpc = new GrpcClient(endpoint.socket(), network);
        GrpcClient imageRpc = endpoint.imageSocket().equals(endpoint.socket())
                ? rpc
                : new GrpcClient(endpoint.imageSocket(), network);
        CriCalls cri = new CriCalls(rpc, imageRpc, endpoint.timeout(), registry);
        ImageStore store = new ImageStore(cri);
        runtime = new CriRuntime(cri);
        cgroups = new Cgroups(settings.limits(), CgroupHierarchy.detect());
        runtimeWatch = new RuntimeWatch(rpc, cri, runtime, this::prepareCgroups, registry, clock);
        images = new ImageCollector(settings.images(), store, runtimeWatch, nodeEvents, clock);

        services = api.map(server -> new ObjectCache<>(
                server,
                Resource.servicesWithClusterIps(),
                Requests.codec(Service.class, ServiceLink::of),
                this::servicesChanged));
        node = new NodeRegistration(identity, !Files.exists(folders.pods()), api, this::nodeChanged);
        clusterAddresses = new ClusterAddresses(identity, addresses, node);
        apiPods = api.map(server -> new ApiPods(
                server,
                identity.name(),
                () -> node.isListed() && services.orElseThrow().isListed(),
                this::podsChanged));
        plugins = new NodePlugins(
                settings,
                capacity,
                api,
                node,
                network,
                events,
                new NodePlugins.Listeners(this::reportNode, this::refreshVolumes),
                clock);
        OrphanFinder orphans = new OrphanFinder(runtimeWatch, folders, cgroups, plugins.allocators);
        pods = new PodManager(workerFactory(store, registry), node, this::admission, orphans, api, events, clock);
        shutdown = Optional.of(settings.shutdown())
                .filter(groups -> !groups.isEmpty())
                .map(groups -> new GracefulShutdown(groups, pods::workers, nodeEvents, this::wakeAll, clock));
        reporter = new NodeReporter(identity, node, this::facts, plugins.volumesInUse, runtime, nodeEvents, clock);
        StatsProvider statsProvider =
                new StatsProvider(capacity, settings.limits().reserved(), folders, cgroups, runtime, store);
        evictionManager = new EvictionManager(
                settings.eviction(), statsProvider, images, pods, nodeEvents, registry, reporter::wake, clock);
        certificate = new ServingCertificate(settings.certificates(), identity.name(), clusterAddresses::hosts, api);
        Summariser stats = new Summariser(identity.name(), statsProvider, pods::workers, clock);
        VolumeMetrics.register(registry, pods::workers);
        AgentServer.Sources served = new AgentServer.Sources(pods, runtime, logGuard, stats, registry);
        server = new AgentServer(settings, api, certificate, served, clock);
        new Meters(registry).gauge("kubelet_node_name", "Always 1", sample -> sample.call(1, identity.name()), "node");
    }

    /** Starts the parts that work without an API server, which may itself be one of the static pods. */
    public void start() throws IOException, InterruptedException {
        plugins.adopt(runtimeWatch, runtime);
        // A thread of its own, or a flood of handshakes could make probes time out.
        server.open(eventLoop("agent-server"));
        try {
            prepareCgroups(runtime.usesSystemd());
        } catch (RpcException e) {
            log.debug("The cgroup driver waits for the runtime: {}", e.getMessage());
        }
        Directories.make(settings.folders().pods(), 0750);
        log.info("Pod agent on Node {}, with the addresses {}", settings.node().name(), addresses.current());
        nodeEvents.normal("Starting", "Starting the nodeplane pod agent.");
        if (!certificate.needsTheApi()) {
            certificate.start();
        }
        runtimeWatch.start(this::runtimeChanged, pods::podChanged);
        plugins.start(pods);
        pods.start(startLocalSources());
        shutdown.ifPresent(each -> each.start());
        images.start(pods::allSourcesRead);
        evictionManager.start(() -> runtimeWatch.health().problem().isEmpty());
        LogRotation rotation = new LogRotation(settings.logs(), runtime::reopenLog, logGuard, clock);
        Loop.every(
                settings.logs().period(),
                "rotate the logs",
                new PodLogs(pods, settings.folders(), rotation)::rotateDue);
        addresses.start(this::wakeAll);
    }

    /** Starts all that talks to the API server. Call it once the node has a credential. */
    public void connect() {
        if (api.isPresent()) {
            eventWriter.ifPresent(EventWriter::start);
            if (certificate.needsTheApi()) {
                certificate.start();
            }
            apiPods.ifPresent(ApiPods::start);
            node.start();
            services.ifPresent(ObjectCache::start);
            plugins.connect();
            reporter.start();
            new NodeLease(api.get(), settings.node(), node).start();
        }
    }

    private void prepareCgroups(Optional<Boolean> runtimeUsesSystemd) throws IOException {
        if (cgroups.follow(runtimeUsesSystemd, capacity.total())
                && settings.limits().perQos()) {
            nodeEvents.normal("NodeAllocatableEnforced", "Updated Node Allocatable limit across pods");
        }
    }

    public static EventLoopGroup eventLoop(String name) {
        return new MultiThreadIoEventLoopGroup(
                1, Thread.ofPlatform().name(name).daemon().factory(), NioIoHandler.newFactory());
    }

    private PodWorkerFactory workerFactory(ImageStore store, PrometheusRegistry registry) {
        PodFolders folders = settings.folders();
        ContainerLimits limits = new ContainerLimits(settings.limits(), cgroups, capacity.total());
        UserNamespaces users = new UserNamespaces(folders, settings.pods().idsPerPod(), Path.of("/etc"));
        Supplier<Collection<ServiceLink>> links =
                () -> services.map(ObjectCache::values).orElse(List.of());
        List<CredentialPlugin> logins = settings.images().credentialProviders().stream()
                .map(provider -> new CredentialPlugin(provider, api))
                .toList();
        return new PodWorkerFactory(
                api,
                runtime,
                runtimeWatch::health,
                new RuntimeConfigs(
                        settings.pods(),
                        folders,
                        limits,
                        new RuntimeHandlers(api, runtimeWatch::health),
                        users,
                        links,
                        events),
                new ImagePuller(
                        store, images, settings.images().parallelPulls(), folders.root(), logins, events, clock),
                new HandlerRunner(runtime, network, registry),
                plugins.volumes,
                plugins.allocators,
                capacity.allocatable(),
                logGuard,
                clusterAddresses::hostIps,
                events,
                registry,
                clock);
    }

    /** Starts the static pod sources, and returns all sources. The API source starts later. */
    private List<PodSource> startLocalSources() {
        AgentSettings.StaticPods statics = settings.staticPods();
        String name = settings.node().name();
        Function<Origin, StaticManifest> manifests =
                origin -> new StaticManifest(name, origin, settings.pods().unsafeSysctls());
        List<PodSource> sources = new ArrayList<>();
        statics.path()
                .ifPresent(path -> sources.add(
                        new FilePods(path, statics.pathPeriod(), manifests.apply(Origin.FILE), pods::wake)));
        statics.request()
                .ifPresent(request -> sources.add(
                        new UrlPods(request, statics.urlPeriod(), manifests.apply(Origin.HTTP), pods::wake)));
        sources.forEach(PodSource::start);
        apiPods.ifPresent(sources::add);
        return sources;
    }

    private NodeStatusBuilder facts() {
        int port = settings.serving().secure().map(InetSocketAddress::getPort).orElse(0);
        return new NodeStatusBuilder(
                settings.node().name(),
                clusterAddresses.toReport(),
                settings.node().externalCloudProvider(),
                plugins.devices(),
                isShuttingDown(),
                port,
                version,
                capacity,
                system,
                runtimeWatch.lastingHealth(),
                evictionManager.pressures(),
                images.largest(settings.node().mostImages()));
    }

    private Admission admission(Node current, List<NodePod> active) {
        return new Admission(
                current,
                capacity.allocatable(),
                active,
                evictionManager.pressures(),
                isShuttingDown(),
                plugins.devices().total().byResource().keySet(),
                settings.pods().unsafeSysctls(),
                settings.limits().placement());
    }

    private boolean isShuttingDown() {
        return shutdown.isPresent() && shutdown.get().isUnderWay();
    }

    private void reportNode() {
        reporter.wake();
    }

    private void refreshVolumes() {
        pods.refreshVolumes();
    }

    private void runtimeChanged() {
        RuntimeHealth health = runtimeWatch.health();
        health.problem().ifPresentOrElse(log::warn, () -> log.info("The runtime {} is ready", health.version()));
        wakeAll();
    }

    private void wakeAll() {
        pods.wakeAll();
        reporter.wake();
    }

    private void nodeChanged() {
        plugins.volumesInUse.nodeChanged();
        reporter.wake();
        pods.wake();
    }

    private void podsChanged() {
        pods.wake();
    }

    private void servicesChanged() {
        if (!pods.allSourcesRead()) {
            pods.wake();
        }
    }
}
