package io.nodeplane.cri;

import io.netty.channel.EventLoopGroup;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.config.Placement;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.FileType;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.node.NodeRegistration;
import io.nodeplane.agent.node.VolumesInUse;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Lazy;
import io.nodeplane.cri.allocation.Allocators;
import io.nodeplane.cri.allocation.MachineTopology;
import io.nodeplane.cri.allocation.PodResourcesApi;
import io.nodeplane.cri.cpu.CpuManager;
import io.nodeplane.cri.cpu.CpusetUpdater;
import io.nodeplane.cri.csi.CsiFolders;
import io.nodeplane.cri.csi.CsiPlugin;
import io.nodeplane.cri.device.DeviceManager;
import io.nodeplane.cri.grpc.OnDemandSocket;
import io.nodeplane.cri.memory.MemoryManager;
import io.nodeplane.cri.plugin.PluginWatcher;
import io.nodeplane.cri.runtime.CriRuntime;
import io.nodeplane.cri.runtime.RuntimeWatch;
import io.nodeplane.cri.volume.StorageMetrics;
import io.nodeplane.cri.volume.VolumePlugins;
import io.nodeplane.cri.worker.PodWorker;
import io.nodeplane.cri.worker.PodWorkers;
import io.nodeplane.kube.client.ApiClient;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Wires the plugins for storage, and the allocators of devices, CPUs and memory. Each is loaded once the node uses it. */
final class NodePlugins {
    private static final Logger log = LoggerFactory.getLogger(NodePlugins.class);

    /** What the rest of the agent is told. Nothing may block. */
    record Listeners(Runnable nodeStatusChanged, Runnable driverRegistered) {}

    private final VolumesInUse volumesInUse;
    final VolumePlugins volumes;
    final Allocators allocators;

    private final AgentSettings settings;
    private final Capacity capacity;
    private final Path deviceFolder;
    private final EventLoopGroup network;
    private final Lazy<MachineTopology> machine;
    private final Lazy<CsiPlugin> csi;
    private final Lazy<DeviceManager> devices;
    private final CompletableFuture<Void> connected = new CompletableFuture<>();
    private final CompletableFuture<Void> allPodsKnown = new CompletableFuture<>();

    /** Comes after {@link #allPodsKnown}, once the CSI plugin has heard of it. */
    private final CompletableFuture<Void> swept = new CompletableFuture<>();

    NodePlugins(
            AgentSettings settings,
            Capacity capacity,
            Optional<ApiClient> api,
            NodeRegistration node,
            VolumesInUse volumesInUse,
            EventLoopGroup network,
            AgentEvents events,
            Listeners listeners,
            PrometheusRegistry registry,
            InstantSource clock) {
        this.settings = settings;
        this.capacity = capacity;
        this.network = network;
        this.volumesInUse = volumesInUse;
        // Plugins look in one place, which on a second Node is the kubelet's.
        deviceFolder = settings.provider().secondNode()
                ? settings.folders().root().resolve("device-plugins")
                : Path.of(DeviceManager.FOLDER);
        machine = new Lazy<>(() -> MachineTopology.read(Path.of("/sys"), capacity.total()));
        allocators = new Allocators(settings.limits().placement(), machine);
        csi = new Lazy<>(() -> {
            CsiPlugin plugin = new CsiPlugin(
                    settings, api, node, volumesInUse, network, events, listeners.driverRegistered(), clock);
            var _ = connected.thenRun(plugin::connect);
            var _ = allPodsKnown.thenRun(plugin::allPodsAreKnown);
            return plugin;
        });
        devices = new Lazy<>(() -> {
            DeviceManager manager = new DeviceManager(
                    deviceFolder, machine.get().nodeIds(), network, listeners.nodeStatusChanged(), clock);
            allocators.add(manager);
            manager.start();
            return manager;
        });
        volumes = new VolumePlugins(
                new StorageMetrics(registry),
                settings.folders(),
                api,
                capacity.allocatable(),
                node::current,
                List.of(new VolumePlugins.Storage("csi", CsiFolders.PLUGIN, csi)),
                clock);
    }

    /** Reads what earlier processes have given out and mounted. It must come before any pod is looked at. */
    void adopt(RuntimeWatch runtimeWatch, CriRuntime runtime) throws IOException, InterruptedException {
        Placement placement = settings.limits().placement();
        if (placement.topology() != Placement.TopologyPolicy.NONE || placement.staticMemory()) {
            int nodes = machine.get().nodes().size();
            if (nodes > placement.mostNodes()) {
                throw new IOException("the machine has " + nodes
                        + " NUMA nodes; raise max-allowable-numa-nodes in topologyManagerPolicyOptions, to 16 at most");
            }
        }
        if (Files.exists(deviceFolder.resolve(DeviceManager.CHECKPOINT))) {
            var _ = devices.get();
        }
        if (placement.staticMemory()) {
            allocators.add(new MemoryManager(
                    placement, capacity, machine.get(), settings.folders().root()));
        }
        if (placement.staticCpus()) {
            CpusetUpdater updater = new CpusetUpdater(runtimeWatch, runtime, placement.cpuPeriod());
            CpuManager cpus = new CpuManager(
                    settings.limits(), machine.get(), settings.folders().root(), updater::wake);
            allocators.add(cpus);
            updater.start(cpus);
        }
        if (new CsiFolders(settings.folders()).holdAnything()) {
            var _ = csi.get();
        }
    }

    /** Lets plugins register. */
    void start(PodWorkers pods) throws IOException {
        Path root = settings.folders().root();
        Directories.make(settings.folders().plugins(), 0750);
        allocators.waitForPodsThat(pods::isLeaving);
        boolean foreignDisks = hasDisksOfOtherPlugins();
        var _ = swept.thenRun(() -> {
            if (csi.ifMade().stream().allMatch(plugin -> plugin.knowsEveryVolume())) {
                volumesInUse.dropOthers(name -> !foreignDisks || name.startsWith("kubernetes.io/csi/"));
            }
        });

        Directories.make(root.resolve("plugins_registry"), 0750);
        new PluginWatcher(
                        root.resolve("plugins_registry"),
                        network,
                        Map.of(
                                "CSIPlugin",
                                        (name, endpoint, versions) -> csi.get().register(name, endpoint, versions),
                                "DevicePlugin",
                                        (name, endpoint, versions) ->
                                                devices.get().inventory().register(name, endpoint, versions)))
                .start();
        Supplier<List<NodePod>> active = () -> pods.all().stream()
                .filter(PodWorker::isActive)
                .map(worker -> worker.report().pod())
                .toList();
        try {
            askDevicePluginsToRegister();
            new OnDemandSocket(
                            root.resolve("pod-resources/kubelet.sock"),
                            network,
                            () -> new PodResourcesApi(allocators, active).service())
                    .listen();
        } catch (IOException e) {
            log.warn("Device plugins or the pod-resources API will not work: {}", Failures.describe(e));
        }
    }

    /** Starts all that talks to the API server. */
    void connect() {
        connected.complete(null);
    }

    void allPodsAreKnown() {
        allPodsKnown.complete(null);
        swept.complete(null);
    }

    Capacity devices() {
        return devices.ifMade().map(manager -> manager.inventory().capacity()).orElse(Capacity.NONE);
    }

    /** A kubelet's iSCSI or Fibre Channel disks, which the agent cannot unmount. */
    private boolean hasDisksOfOtherPlugins() throws IOException {
        Path plugins = settings.folders().plugins().toRealPath().resolve("kubernetes.io");
        return Mounts.all().stream()
                .map(Mounts.Entry::point)
                .anyMatch(point -> point.startsWith(plugins)
                        && Stream.of("csi", "local-volume")
                                .map(plugins::resolve)
                                .noneMatch(point::startsWith));
    }

    /** Plugins take the loss of their own socket, or a new one of ours, for a restart. */
    private void askDevicePluginsToRegister() throws IOException {
        for (Path file : Directories.list(deviceFolder)) {
            if (FileType.SOCKET.isOf(file)) {
                Files.deleteIfExists(file);
            }
        }
        new OnDemandSocket(
                        deviceFolder.resolve("kubelet.sock"),
                        network,
                        () -> devices.get().inventory().registrationService(deviceFolder))
                .listen();
    }
}
