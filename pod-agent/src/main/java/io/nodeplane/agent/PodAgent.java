package io.nodeplane.agent;

import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import io.fabric8.kubernetes.api.model.Service;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.nodeplane.agent.api.AgentEventRecorder;
import io.nodeplane.agent.api.ConfigDataWatches;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.agent.api.WatchByNode;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.contract.ProviderContract;
import io.nodeplane.agent.credential.CertificateExpiry;
import io.nodeplane.agent.credential.ServingCertificate;
import io.nodeplane.agent.host.KubeletLock;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.host.NodeAddresses;
import io.nodeplane.agent.node.NodeRegistration;
import io.nodeplane.agent.projection.ServiceLink;
import io.nodeplane.agent.resource.HugePages;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.server.AgentServer;
import io.nodeplane.agent.source.ApiPods;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.status.StuckPod;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.event.EventWriter;
import io.nodeplane.kube.event.Reporter;
import io.nodeplane.kube.informer.ObjectCache;
import io.nodeplane.kube.informer.Resource;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.channels.FileLock;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The agent of one process: its Nodes, and the watches and ports that they share. Each part retries its own failures, so
 * nothing ends it once it has started.
 */
public final class PodAgent {
    private static final Logger log = LoggerFactory.getLogger(PodAgent.class);

    /** What a simulated Node has, unless {@code --node-capacity} says otherwise. */
    private static final ResourceList SIMULATED_MACHINE = new ResourceList(
            Map.of(ResourceList.CPU, 32_000L, ResourceList.MEMORY, 128L << 30, ResourceList.STORAGE, 1L << 40));

    @SuppressWarnings("unused") // Kept only so that the lock is not garbage collected.
    private final FileLock lock;

    private final AgentParts shared;
    private final Optional<EventWriter> eventWriter;
    private final Optional<ObjectCache<ServiceLink>> services;
    private final Optional<WatchByNode<Node>> nodeWatch;
    private final Optional<WatchByNode<NodePod>> podWatch;
    private final SequencedMap<String, NodeAgent> nodes = new LinkedHashMap<>();
    private final ServingCertificate certificate;
    private final AgentServer server;

    /** Checks the host and takes the root directory, and starts nothing. Without an API server only static pods run. */
    public PodAgent(
            AgentSettings settings,
            ProviderFactory providers,
            Optional<ApiClient> api,
            String version,
            PrometheusRegistry registry,
            InstantSource clock)
            throws IOException, InterruptedException {

        AgentSettings.Identity identity = settings.node();
        List<String> names = settings.provider().nodes();
        NodeAddresses addresses = new NodeAddresses(identity.ips(), identity.name());
        Path root = settings.folders().root();
        lock = settings.provider().replacesTheKubelet() ? KubeletLock.exclude(root) : KubeletLock.lock(root);
        eventWriter = api.map(client -> new EventWriter(
                client, Reporter.KUBELET, identity.name(), identity.eventsPerSecond(), identity.eventBurst()));
        services = api.map(client -> new ObjectCache<>(
                client,
                Resource.servicesWithClusterIps(),
                Requests.codec(Service.class, ServiceLink::of),
                () -> nodes.values().forEach(NodeAgent::servicesChanged)));
        nodeWatch = api.map(client ->
                NodeRegistration.watch(client, names, name -> node(name).nodeChanged()));
        podWatch = api.map(
                client -> ApiPods.watch(client, names, name -> node(name).podsChanged()));
        NodeSystemInfo system = Machine.describe();
        system.setKubeletVersion(version);
        system.setContainerRuntimeVersion(
                settings.provider().name() + "://" + version.replaceFirst(".*nodeplane\\.", ""));
        Meters meters = new Meters(registry);
        meters.gauge("kubelet_node_name", "Always 1", sample -> sample.call(1, identity.name()), "node");
        shared = new AgentParts(
                settings,
                api,
                capacity(settings),
                system,
                addresses,
                () -> services.map(ObjectCache::values).orElse(List.of()),
                new ConfigDataWatches(api),
                new AgentEventRecorder(event -> eventWriter.ifPresent(writer -> writer.accept(event))),
                meters.counter("kubelet_admission_rejections_total", "Pods refused", "reason"),
                registry,
                clock);
        for (String name : names) {
            NodeRegistration registration = new NodeRegistration(name, settings, api, nodeWatch);
            nodes.put(
                    name,
                    new NodeAgent(
                            shared,
                            registration,
                            podWatch,
                            () -> services.orElseThrow().isListed(),
                            providers));
        }
        certificate =
                new ServingCertificate(settings.certificates(), identity.name(), node(names.getFirst())::hosts, api);
        server = new AgentServer(
                settings,
                api,
                certificate,
                nodes.values().stream().map(NodeAgent::served).toList(),
                registry,
                clock);
    }

    /** Starts the parts that work without an API server, which may itself be one of the static pods. */
    public void start() throws IOException, InterruptedException {
        // A thread of its own, or a flood of handshakes could make probes time out.
        server.open(eventLoop("agent-server"));
        log.info(
                "Pod agent on {}, with the addresses {}",
                nodes.size() == 1 ? "Node " + nodes.firstEntry().getKey() : nodes.size() + " Nodes",
                shared.addresses().current());
        for (NodeAgent node : nodes.values()) {
            node.start();
        }
        if (!certificate.needsTheApi()) {
            certificate.start(shared.registry());
        }
        shared.addresses().start(() -> nodes.values().forEach(NodeAgent::addressesChanged));
    }

    /** Starts all that talks to the API server. Call it once the node has a credential. */
    public void connect() {
        shared.api().ifPresent(api -> {
            eventWriter.ifPresent(EventWriter::start);
            if (certificate.needsTheApi()) {
                certificate.start(shared.registry());
            }
            podWatch.ifPresent(WatchByNode::start);
            nodeWatch.ifPresent(WatchByNode::start);
            services.ifPresent(ObjectCache::start);
            // Calls that hang in the kernel can keep every carrier thread, and a real Node's heartbeat must outlast
            // that.
            Thread.Builder leaseThreads =
                    nodes.size() == 1 ? Thread.ofPlatform().daemon() : Thread.ofVirtual();
            nodes.values().forEach(node -> node.connect(api, leaseThreads));
        });
    }

    /** In place of {@link #start}: runs the provider's contract checks on the pod in the manifest. Returns whether all pass. */
    public boolean checkProvider(Path manifest, Consumer<String> results) throws IOException, InterruptedException {
        NodeAgent node = nodes.firstEntry().getValue();
        return new ProviderContract(node.served().provider(), node, manifest, shared.events(), shared.clock())
                .check(results);
    }

    /** Why a Node is not ready, or cannot talk to its API server. */
    public List<String> problems() {
        return Stream.concat(
                        nodes.values().stream().flatMap(node -> node.problem().stream()),
                        CertificateExpiry.of(
                                        shared.settings().certificates(),
                                        shared.clock().instant())
                                .stream()
                                .filter(CertificateExpiry::isOver)
                                .map(CertificateExpiry::toString))
                .toList();
    }

    public List<String> stuckPods() {
        return nodes.values().stream()
                .flatMap(node -> node.served().pods().pods().stream())
                .flatMap(pod -> StuckPod.of(pod, shared.clock().instant()).stream())
                .map(StuckPod::toString)
                .sorted()
                .toList();
    }

    public static EventLoopGroup eventLoop(String name) {
        return new MultiThreadIoEventLoopGroup(
                1, Thread.ofPlatform().name(name).daemon().factory(), NioIoHandler.newFactory());
    }

    private NodeAgent node(String name) {
        return requireNonNull(nodes.get(name));
    }

    private static Capacity capacity(AgentSettings settings) throws IOException {
        AgentSettings.Provider provider = settings.provider();
        ResourceList machine = provider.name().equals(AgentSettings.Provider.SIMULATED)
                ? SIMULATED_MACHINE
                : Machine.capacity(settings.folders().root())
                        .only(resource -> provider.replacesTheKubelet() || !HugePages.isResource(resource));
        return Capacity.of(
                machine.overriddenBy(provider.capacity()),
                settings.limits(),
                settings.eviction().thresholds());
    }
}
