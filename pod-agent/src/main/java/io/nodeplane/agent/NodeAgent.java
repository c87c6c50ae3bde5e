package io.nodeplane.agent;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.agent.admission.Admission;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.WatchByNode;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.node.ClusterAddresses;
import io.nodeplane.agent.node.NodeLease;
import io.nodeplane.agent.node.NodeRegistration;
import io.nodeplane.agent.node.NodeReporter;
import io.nodeplane.agent.node.NodeStatusBuilder;
import io.nodeplane.agent.node.VolumesInUse;
import io.nodeplane.agent.pod.PodContext;
import io.nodeplane.agent.pod.PodManager;
import io.nodeplane.agent.projection.PodInputs;
import io.nodeplane.agent.provider.BuiltInProvider;
import io.nodeplane.agent.provider.ProviderHealth;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.server.AgentServer;
import io.nodeplane.agent.source.ApiPods;
import io.nodeplane.agent.source.FilePods;
import io.nodeplane.agent.source.PodSource;
import io.nodeplane.agent.source.StaticManifest;
import io.nodeplane.agent.source.UrlPods;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.provider.PodProvider;
import io.nodeplane.provider.ProviderNode;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Stream;

/** Wires the parts of one Node together: its registration, its provider and its pods. */
final class NodeAgent implements ProviderNode {
    private final AgentParts shared;
    private final AgentSettings settings;
    private final NodeRegistration registration;
    private final ClusterAddresses addresses;
    private final VolumesInUse volumesInUse;
    private final PodProvider provider;
    private final Optional<BuiltInProvider> builtIn;
    private final ProviderHealth health;
    private final PodManager pods;
    private final NodeReporter reporter;
    private final Optional<ApiPods> apiPods;

    /** The supplier says whether the Services, from which pods get variables, have been listed. */
    NodeAgent(
            AgentParts shared,
            NodeRegistration registration,
            Optional<WatchByNode<NodePod>> podWatch,
            BooleanSupplier servicesListed,
            ProviderFactory providers)
            throws IOException, InterruptedException {
        this.shared = shared;
        this.settings = shared.settings();
        this.registration = registration;
        addresses = new ClusterAddresses(settings.node(), shared.addresses(), registration);
        volumesInUse = new VolumesInUse(registration::current, this::report);
        provider = providers.create(shared, new ProviderFactory.NodeParts(registration, addresses, volumesInUse));
        builtIn = provider instanceof BuiltInProvider own ? Optional.of(own) : Optional.empty();
        health = new ProviderHealth(
                provider, this, shared.capacity(), settings.node().checkPeriod(), this::healthChanged);
        var inputs = new PodInputs.Sources(
                shared.api(),
                shared.configData(),
                shared.services(),
                addresses::hostIps,
                this::allocatable,
                shared.clock());
        PodContext context = new PodContext(
                builtIn.isPresent(),
                inputs,
                shared.events(),
                reason -> shared.refusals().labelValues(reason).inc());
        pods = new PodManager(provider, () -> health.status().isPresent(), context, registration, this::admission);
        reporter = new NodeReporter(settings.node(), registration, this::facts, volumesInUse, events(), shared.clock());
        apiPods = podWatch.map(
                watch -> new ApiPods(watch, name(), () -> registration.mayRunPods() && servicesListed.getAsBoolean()));
    }

    /** Starts the parts that work without an API server. */
    void start() throws IOException, InterruptedException {
        events().normal("Starting", "Starting the nodeplane pod agent.");
        health.start();
        builtIn.ifPresent(own -> pods.onAllSourcesRead(own::allPodsAreKnown));
        pods.start(
                Stream.concat(startStaticSources().stream(), apiPods.stream()).toList());
    }

    void connect(ApiClient api, Thread.Builder leaseThreads) {
        builtIn.ifPresent(BuiltInProvider::connect);
        reporter.start();
        new NodeLease(api, settings.node(), registration).start(leaseThreads);
    }

    AgentServer.ServedNode served() {
        return new AgentServer.ServedNode(pods, provider);
    }

    Optional<String> problem() {
        return health.report()
                .flatMap(ProviderHealth.Report::problem)
                .map(why -> "Node " + name() + " is not ready: " + why);
    }

    /** The names and addresses that a serving certificate must cover. */
    List<String> hosts() {
        return addresses.hosts();
    }

    void nodeChanged() {
        volumesInUse.nodeChanged();
        builtIn.ifPresent(BuiltInProvider::nodeChanged);
        reporter.wake();
        pods.wake();
    }

    void podsChanged() {
        pods.wake();
    }

    void servicesChanged() {
        if (!pods.allSourcesRead()) {
            pods.wake();
        }
    }

    void addressesChanged() {
        nodeChanged();
        pods.refreshStatuses();
    }

    @Override
    public String name() {
        return registration.name();
    }

    @Override
    public Path folder() {
        return settings.folders()
                .root()
                .resolve("providers")
                .resolve(provider.name())
                .resolve(name());
    }

    @Override
    public List<String> addresses() {
        return addresses.hostIps();
    }

    @Override
    public List<String> podCidrs() {
        return List.copyOf(registration.current().getSpec().getPodCIDRs());
    }

    @Override
    public List<Pod> pods() {
        return apiPods.flatMap(ApiPods::listing).stream()
                .flatMap(listing -> listing.pods().stream())
                .map(pod -> Json.copy(pod.object(), Pod.class))
                .toList();
    }

    @Override
    public void changed() {
        health.wake();
    }

    private void report() {
        reporter.wake();
    }

    private void healthChanged() {
        reporter.wake();
        pods.providerChanged();
    }

    private List<PodSource> startStaticSources() {
        AgentSettings.StaticPods statics = settings.staticPods();
        Function<Origin, StaticManifest> manifests =
                origin -> new StaticManifest(name(), origin, settings.pods().unsafeSysctls());
        Optional<FilePods> files = statics.path()
                .map(path -> new FilePods(path, statics.pathPeriod(), manifests.apply(Origin.FILE), pods::wake));
        Optional<UrlPods> url = statics.request()
                .map(request -> new UrlPods(request, statics.urlPeriod(), manifests.apply(Origin.HTTP), pods::wake));
        files.ifPresent(FilePods::start);
        url.ifPresent(UrlPods::start);
        return Stream.<PodSource>concat(files.stream(), url.stream()).toList();
    }

    private Optional<NodeStatusBuilder> facts() {
        List<NodeAddress> own = new ArrayList<>();
        addresses.toReport().forEach(ip -> own.add(new NodeAddress(ip, "InternalIP")));
        // The API server would try a virtual Node's name first, and nothing resolves it.
        if (settings.provider().replacesTheKubelet()) {
            own.add(new NodeAddress(name(), "Hostname"));
        }
        int port = settings.serving().secure().map(InetSocketAddress::getPort).orElse(0);
        return health.report()
                .map(report -> new NodeStatusBuilder(
                        own,
                        settings.node().externalCloudProvider(),
                        port,
                        shared.system(),
                        report.status().orElseGet(NodeStatus::new),
                        report.problem()));
    }

    private Admission admission(Node current, List<NodePod> active) {
        return new Admission(
                current,
                allocatable(),
                active,
                health.status().map(NodeStatusBuilder::pressuresIn).orElse(Set.of()),
                builtIn.filter(BuiltInProvider::isShuttingDown).isPresent(),
                builtIn.map(BuiltInProvider::deviceResources).orElse(Set.of()),
                settings.pods().unsafeSysctls(),
                settings.limits().placement());
    }

    private ResourceList allocatable() {
        return health.status()
                .map(status -> ResourceList.of(status.getAllocatable()))
                .orElse(shared.capacity().allocatable());
    }

    private AgentEvents.About events() {
        return shared.events().aboutNode(name());
    }
}
