package io.nodeplane.cri.memory;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.config.Placement;
import io.nodeplane.agent.host.SecretFile;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.resource.HugePages;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.cri.allocation.Assignments;
import io.nodeplane.cri.allocation.Checkpoints;
import io.nodeplane.cri.allocation.MachineTopology;
import io.nodeplane.cri.allocation.ResourceAllocator;
import io.nodeplane.cri.allocation.TopologyHint;
import io.nodeplane.cri.memory.MemoryPlacement.Block;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Pins Guaranteed containers' memory.
 *
 * <p>A kubelet does not start if its {@code memory_manager_state} differs at all from what it would have written. So that
 * file is only read, and the entries go to one of our own. The newer of the two counts.
 */
public final class MemoryManager implements ResourceAllocator {
    private record Entry(List<Integer> numaAffinity, String type, long size) {
        Entry {
            requireNonNull(numaAffinity);
            requireNonNull(type);
        }
    }

    @JsonIgnoreProperties(ignoreUnknown = true)
    private record State(@Nullable Map<String, Map<String, List<Entry>>> entries) {}

    private final Placement settings;
    private final Map<Integer, ResourceList> allocatable = new TreeMap<>();
    private final Path file;
    private final Assignments<Block> assignments = new Assignments<>();

    public MemoryManager(Placement settings, Capacity capacity, MachineTopology machine, Path root) throws IOException {
        this.settings = settings;
        this.file = root.resolve("nodeplane_memory_state");
        requireReservation(capacity, machine);
        machine.nodes()
                .forEach(node -> allocatable.put(
                        node.id(),
                        node.memory().minus(settings.reservedMemory().getOrDefault(node.id(), ResourceList.NONE))));
        Path kubelets = root.resolve("memory_manager_state");
        Checkpoints.read(kubelets.toFile().lastModified() > file.toFile().lastModified() ? kubelets : file, State.class)
                .map(State::entries)
                .ifPresent(pods -> pods.forEach(
                        (uid, containers) -> containers.forEach((name, entries) -> load(uid, name, entries))));
    }

    @Override
    public synchronized boolean owes(NodePod pod, PodContainer container) {
        return settings.pinsMemoryOf(pod)
                && assignments.of(pod.uid(), container.name()).isEmpty();
    }

    @Override
    public synchronized List<List<TopologyHint>> hints(NodePod pod, List<PodContainer> containers) {
        return containers.isEmpty()
                ? List.of()
                : List.of(placementFor(pod).hints(Resources.peak(containers, MemoryManager::needOf)));
    }

    @Override
    public synchronized void reserve(NodePod pod, PodContainer container, Optional<CpuSet> nodes) throws IOException {
        Block block = new Block(placementFor(pod).choose(needOf(container), nodes), needOf(container));
        ResourceList toReuse = block.sizes();
        for (PodContainer init : pod.containers(PodContainer.Role.INIT).toList()) {
            Optional<Block> earlier = assignments
                    .of(pod.uid(), init.name())
                    .filter(held -> held.nodes().equals(block.nodes()));
            if (earlier.isPresent()) {
                assignments.put(
                        pod.uid(),
                        init.name(),
                        new Block(block.nodes(), earlier.get().sizes().minus(toReuse)));
                toReuse = toReuse.minus(earlier.get().sizes());
            }
        }
        assignments.put(pod.uid(), container.name(), block);
        save();
    }

    @Override
    public synchronized void configure(NodePod pod, PodContainer container, Cri.ContainerConfig.Builder config)
            throws IOException {
        if (assignments.of(pod.uid(), container.name()).isPresent()) {
            save(); // That may have failed before, and a restart must not forget a container that runs.
        }
        assignments
                .of(pod.uid(), container.name())
                .ifPresent(block -> config.setLinux(config.getLinux().toBuilder()
                        .setResources(config.getLinux().getResources().toBuilder()
                                .setCpusetMems(block.nodes().toString()))));
    }

    @Override
    public synchronized Set<String> holders() {
        return assignments.podUids();
    }

    @Override
    public synchronized void release(String podUid) throws IOException {
        if (assignments.remove(podUid)) {
            save();
        }
    }

    @Override
    public synchronized void describe(String podUid, String container, Plugins.ContainerResources.Builder out) {
        assignments.of(podUid, container).ifPresent(block -> out.addAllMemory(describe(block)));
    }

    @Override
    public void describeAllocatable(Plugins.AllocatableResources.Builder out) {
        allocatable.forEach((id, sizes) -> out.addAllMemory(describe(new Block(CpuSet.of(id), sizes))));
    }

    private void requireReservation(Capacity capacity, MachineTopology machine) throws IOException {
        if (!machine.nodeIds().ids().containsAll(settings.reservedMemory().keySet())) {
            throw new IOException("reservedMemory: the machine's NUMA nodes are " + machine.nodeIds());
        }
        long expected = capacity.total().minus(capacity.allocatable()).get(ResourceList.MEMORY)
                - HugePages.total(capacity.total());
        long given = settings.reservedMemory().values().stream()
                .mapToLong(sizes -> sizes.get(ResourceList.MEMORY))
                .sum();
        if (given != expected) {
            throw new IOException(
                    "reservedMemory: must add up to %s, the sum of kubeReserved, systemReserved and evictionHard, not %s"
                            .formatted(
                                    ResourceList.quantityOf(ResourceList.MEMORY, expected),
                                    ResourceList.quantityOf(ResourceList.MEMORY, given)));
        }
    }

    /** What the pod's plain init containers hold counts as free, but still ties their nodes together. */
    private MemoryPlacement placementFor(NodePod pod) {
        List<Block> taken = new ArrayList<>(assignments.all().toList());
        assignments
                .of(pod, container -> container.is(PodContainer.Role.INIT))
                .forEach(block -> taken.set(taken.indexOf(block), new Block(block.nodes(), ResourceList.NONE)));
        return new MemoryPlacement(allocatable, taken);
    }

    private void load(String podUid, String container, List<Entry> entries) {
        if (!entries.isEmpty()
                && allocatable.keySet().containsAll(entries.getFirst().numaAffinity())) {
            ResourceList sizes = new ResourceList(entries.stream().collect(toMap(Entry::type, Entry::size, Long::sum)));
            assignments.put(
                    podUid, container, new Block(new CpuSet(entries.getFirst().numaAffinity()), sizes));
        }
    }

    private void save() throws IOException {
        SecretFile.write(
                file,
                Json.write(new State(assignments.asTree(block -> block.sizes().byResource().entrySet().stream()
                        .map(size -> new Entry(block.nodes().ids(), size.getKey(), size.getValue()))
                        .toList()))));
    }

    private static ResourceList needOf(PodContainer container) {
        return container.requests().only(name -> name.equals(ResourceList.MEMORY) || HugePages.isResource(name));
    }

    private static List<Plugins.ContainerMemory> describe(Block block) {
        return block.sizes().byResource().entrySet().stream()
                .filter(size -> size.getValue() > 0)
                .map(size -> Plugins.ContainerMemory.newBuilder()
                        .setType(size.getKey())
                        .setSize(size.getValue())
                        .setTopology(ResourceAllocator.topologyOf(block.nodes()))
                        .build())
                .toList();
    }
}
