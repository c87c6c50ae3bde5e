package io.nodeplane.cri.device;

import static java.util.stream.Collectors.toSet;

import io.grpc.Status;
import io.netty.channel.EventLoopGroup;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.cri.allocation.ResourceAllocator;
import io.nodeplane.cri.allocation.TopologyHint;
import io.nodeplane.cri.grpc.RpcException;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** Gives out the plugins' devices, and never one to two pods. No plugin is called while its own lock is held. */
public final class DeviceManager implements ResourceAllocator {
    /** The kubelet uses this folder whatever its root directory is, and plugins rely on that. */
    public static final String FOLDER = "/var/lib/kubelet/device-plugins";

    public static final String CHECKPOINT = "kubelet_internal_checkpoint";

    private final Path file;
    private final CpuSet numaNodes;
    private final Inventory inventory;
    private final List<Grant> grants = new ArrayList<>();
    private final Loop saving = new Loop("write the device checkpoint", this::saveInventory);

    /** Why the checkpoint could not be read. It is then left as it is, and no container with devices starts. */
    private Optional<IOException> damage = Optional.empty();

    /** The listener hears when the devices have changed, and must not block. */
    public DeviceManager(
            Path folder, CpuSet numaNodes, EventLoopGroup network, Runnable onChange, InstantSource clock) {
        this.file = folder.resolve(CHECKPOINT);
        this.numaNodes = numaNodes;
        this.inventory = new Inventory(
                network,
                () -> {
                    saving.wake();
                    onChange.run();
                },
                clock);
        DeviceCheckpoint checkpoint = DeviceCheckpoint.EMPTY;
        try {
            checkpoint = DeviceCheckpoint.read(file);
        } catch (IOException e) {
            damage = Optional.of(e);
        }
        grants.addAll(checkpoint.grants());
        checkpoint.registered().keySet().forEach(inventory::expect);
        grants.forEach(grant -> inventory.expect(grant.resource()));
    }

    public void start() {
        saving.start();
    }

    public Inventory inventory() {
        return inventory;
    }

    @Override
    public synchronized boolean owes(NodePod pod, PodContainer container) {
        return needsOf(container).byResource().keySet().stream()
                .anyMatch(resource ->
                        grantOf(pod, container, resource).flatMap(Grant::reply).isEmpty());
    }

    @Override
    public synchronized List<List<TopologyHint>> hints(NodePod pod, List<PodContainer> containers) throws IOException {
        List<List<TopologyHint>> hints = new ArrayList<>();
        for (Map.Entry<String, Long> need : Resources.peak(containers, container -> unreserved(pod, container))
                .byResource()
                .entrySet()) {
            inventory.requireNotAwaited(need.getKey());
            choiceFor(pod, need.getKey())
                    .hints(need.getValue(), inventory.devices(need.getKey()), numaNodes)
                    .ifPresent(hints::add);
        }
        return hints;
    }

    @Override
    public void reserve(NodePod pod, PodContainer container, Optional<CpuSet> nodes)
            throws IOException, InterruptedException {
        for (Map.Entry<String, Long> need :
                unreserved(pod, container).byResource().entrySet()) {
            String resource = need.getKey();
            DevicePlugin plugin = pluginOf(resource);
            try {
                put(new Grant(
                        pod.uid(),
                        container.name(),
                        resource,
                        choiceFor(pod, resource).choose(need.getValue(), nodes, plugin::preferred),
                        Optional.empty()));
            } catch (RpcException e) {
                throw refusalUnlessGone(e, "device plugin GetPreferredAllocation rpc failed with err: ");
            }
        }
    }

    @Override
    public void complete(NodePod pod, PodContainer container) throws IOException, InterruptedException {
        for (Grant grant : grantsOf(pod.uid(), container.name())) {
            if (grant.reply().isEmpty()) {
                try {
                    put(grant.with(pluginOf(grant.resource()).allocate(grant.ids())));
                } catch (RpcException e) {
                    throw refusalUnlessGone(e, "");
                }
            }
        }
    }

    /** The checkpoint is written here, so that no container starts with devices that a crash would forget. */
    @Override
    public void configure(NodePod pod, PodContainer container, Cri.ContainerConfig.Builder config)
            throws IOException, InterruptedException {
        // Without the checkpoint, any extended resource may be that of a plugin which has not registered yet.
        if (container.resources().limits().byResource().keySet().stream().anyMatch(ResourceList::isExtended)) {
            requireIntactCheckpoint();
        }
        for (Grant grant : grantsOf(pod.uid(), container.name())) {
            save();
            Optional<DevicePlugin> plugin = inventory.pluginForAStart(grant.resource());
            if (plugin.isPresent()) {
                plugin.get().preStart(grant.ids());
            }
            grant.addTo(config);
        }
    }

    @Override
    public synchronized Set<String> holders() {
        return grants.stream().map(Grant::podUid).collect(toSet());
    }

    @Override
    public synchronized void release(String podUid) {
        if (grants.removeIf(grant -> grant.podUid().equals(podUid))) {
            saving.wake();
        }
    }

    @Override
    public void describe(String podUid, String container, Plugins.ContainerResources.Builder out) {
        grantsOf(podUid, container)
                .forEach(grant ->
                        grant.devices().forEach(device -> out.addDevices(describe(grant.resource(), device))));
    }

    @Override
    public void describeAllocatable(Plugins.AllocatableResources.Builder out) {
        inventory.resources().stream()
                .sorted()
                .forEach(resource ->
                        inventory.healthy(resource).forEach(device -> out.addDevices(describe(resource, device))));
    }

    private ResourceList needsOf(PodContainer container) {
        ResourceList limits = container.resources().limits();
        Set<String> resources = inventory.resources();
        return limits.only(name -> resources.contains(name) && limits.get(name) > 0);
    }

    private ResourceList unreserved(NodePod pod, PodContainer container) {
        return needsOf(container)
                .only(resource -> grantOf(pod, container, resource).isEmpty());
    }

    private DevicePlugin pluginOf(String resource) throws IOException {
        Optional<DevicePlugin> plugin = inventory.plugin(resource);
        if (plugin.isEmpty()) {
            inventory.requireNotAwaited(resource);
        }
        return plugin.orElseThrow(() -> AdmissionFailure.ofAllocation(
                "no healthy devices present; cannot allocate unhealthy devices " + resource));
    }

    private synchronized DeviceChoice choiceFor(NodePod pod, String resource) {
        Function<Predicate<PodContainer>, List<Device>> heldBy = kind -> pod.regularContainers()
                .filter(kind)
                .flatMap(container -> grantOf(pod, container, resource).stream())
                .flatMap(grant -> grant.devices().stream())
                .distinct()
                .toList();
        List<Device> lasting = heldBy.apply(PodContainer::serves);
        Set<String> taken = grants.stream()
                .filter(grant -> grant.resource().equals(resource))
                .flatMap(grant -> grant.ids().stream())
                .collect(toSet());
        return new DeviceChoice(
                resource,
                heldBy.apply(container -> container.is(PodContainer.Role.INIT)).stream()
                        .filter(device -> !lasting.contains(device))
                        .toList(),
                inventory.healthy(resource).stream()
                        .filter(device -> !taken.contains(device.id()))
                        .toList());
    }

    private Optional<Grant> grantOf(NodePod pod, PodContainer container, String resource) {
        return grantsOf(pod.uid(), container.name()).stream()
                .filter(grant -> grant.resource().equals(resource))
                .findFirst();
    }

    private synchronized List<Grant> grantsOf(String podUid, String container) {
        return grants.stream().filter(grant -> grant.isOf(podUid, container)).toList();
    }

    private synchronized void put(Grant grant) {
        grants.removeIf(old ->
                old.isOf(grant.podUid(), grant.container()) && old.resource().equals(grant.resource()));
        grants.add(grant);
        saving.wake();
    }

    private Duration saveInventory() throws IOException {
        save();
        return Loop.WHEN_WOKEN;
    }

    private synchronized void save() throws IOException {
        requireIntactCheckpoint();
        new DeviceCheckpoint(grants, inventory.toRemember()).write(file);
    }

    private void requireIntactCheckpoint() throws IOException {
        if (damage.isPresent()) {
            throw new IOException(damage.get().getMessage(), damage.get());
        }
    }

    /** A plugin that has just gone may be restarting, so its pod waits. */
    private static IOException refusalUnlessGone(RpcException failure, String prefix) {
        return failure.is(Status.Code.UNAVAILABLE)
                ? failure
                : AdmissionFailure.ofAllocation(prefix + failure.getMessage());
    }

    private static Plugins.ContainerDevices describe(String resource, Device device) {
        var described =
                Plugins.ContainerDevices.newBuilder().setResource(resource).addIds(device.id());
        return (device.nodes().isEmpty()
                        ? described
                        : described.setTopology(ResourceAllocator.topologyOf(device.nodes())))
                .build();
    }
}
