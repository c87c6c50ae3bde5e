package io.nodeplane.cri.cpu;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.config.Placement;
import io.nodeplane.agent.host.SecretFile;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.cri.allocation.Assignments;
import io.nodeplane.cri.allocation.Checkpoints;
import io.nodeplane.cri.allocation.MachineTopology;
import io.nodeplane.cri.allocation.ResourceAllocator;
import io.nodeplane.cri.allocation.TopologyHint;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gives out exclusive CPUs, and keeps them in the kubelet's {@code cpu_manager_state}. */
public final class CpuManager implements ResourceAllocator {
    /** A kubelet accepts a checksum of zero. */
    @JsonIgnoreProperties(ignoreUnknown = true)
    private record State(
            @Nullable String policyName,
            @Nullable String defaultCpuSet,
            @Nullable Map<String, Map<String, String>> entries,
            long checksum) {}

    private final Placement settings;
    private final MachineTopology machine;
    private final CpuPlacement placement;
    private final CpuSet reserved;
    private final Path file;
    private final Runnable onChange;
    private final Assignments<CpuSet> assignments = new Assignments<>();

    /** The listener hears when the shared CPUs have changed, and must not block. */
    public CpuManager(AgentSettings.Limits limits, MachineTopology machine, Path root, Runnable onChange)
            throws IOException {
        this.settings = limits.placement();
        this.machine = machine;
        this.placement = new CpuPlacement(machine, settings.cpuOptions());
        this.file = root.resolve("cpu_manager_state");
        this.onChange = onChange;
        int count = (int) Math.ceilDiv(limits.reserved().get(ResourceList.CPU), 1000);
        this.reserved =
                settings.reservedCpus().isEmpty() ? placement.pack(machine.cpuIds(), count) : settings.reservedCpus();
        if (!machine.cpuIds().containsAll(reserved)) {
            throw new IOException("reservedSystemCPUs: the machine's CPUs are " + machine.cpuIds()
                    + ", which leaves out " + reserved.minus(machine.cpuIds()));
        }
        load();
        save();
    }

    /** The container's own CPUs, or else the shared ones. */
    public synchronized CpuSet cpusOf(String podUid, String container) {
        // An empty cpuset would mean every CPU.
        return assignments.of(podUid, container).orElseGet(() -> shared().isEmpty() ? reserved : shared());
    }

    @Override
    public synchronized boolean owes(NodePod pod, PodContainer container) {
        return settings.exclusiveCpus(pod, container) > 0
                && assignments.of(pod.uid(), container.name()).isEmpty();
    }

    @Override
    public synchronized List<List<TopologyHint>> hints(NodePod pod, List<PodContainer> containers) {
        long count = Resources.peak(containers, PodContainer::requests).get(ResourceList.CPU) / 1000;
        CpuSet free = placement.usable(freeFor(pod));
        return count == 0
                ? List.of()
                : List.of(TopologyHint.among(
                        machine.nodeIds(),
                        nodes -> machine.cpusOn(nodes).size() >= count,
                        nodes -> machine.cpusOn(nodes).containsAll(reusableBy(pod))
                                && machine.cpusOn(nodes).intersection(free).size() >= count));
    }

    @Override
    public synchronized void reserve(NodePod pod, PodContainer container, Optional<CpuSet> nodes) throws IOException {
        int count = settings.exclusiveCpus(pod, container);
        CpuSet reusable = reusableBy(pod);
        // An init container's CPUs go first, or the pod would hold more than the scheduler has counted.
        CpuSet reused = placement.pack(reusable, Math.min(count, reusable.size()));
        CpuSet more = reused.size() == count
                ? CpuSet.EMPTY
                : placement.choose(freeFor(pod).minus(reused), count - reused.size(), nodes);
        assignments.put(pod.uid(), container.name(), reused.union(more));
        save();
    }

    @Override
    public synchronized void configure(NodePod pod, PodContainer container, Cri.ContainerConfig.Builder config)
            throws IOException {
        if (assignments.of(pod.uid(), container.name()).isPresent()) {
            save(); // That may have failed before, and a restart must not forget a container that runs.
        }
        String cpus = cpusOf(pod.uid(), container.name()).toString();
        config.setLinux(config.getLinux().toBuilder()
                .setResources(config.getLinux().getResources().toBuilder().setCpusetCpus(cpus)));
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
        assignments.of(podUid, container).ifPresent(cpus -> cpus.stream().forEach(out::addCpus));
    }

    @Override
    public void describeAllocatable(Plugins.AllocatableResources.Builder out) {
        machine.cpuIds().minus(reserved).stream().forEach(out::addCpus);
    }

    private CpuSet unassigned() {
        return machine.cpuIds().minus(unionOf(assignments.all()));
    }

    private CpuSet shared() {
        return settings.cpuOptions().contains(Placement.CpuOption.STRICT_CPU_RESERVATION)
                ? unassigned().minus(reserved)
                : unassigned();
    }

    private CpuSet freeFor(NodePod pod) {
        return unassigned().minus(reserved).union(reusableBy(pod));
    }

    private CpuSet reusableBy(NodePod pod) {
        return unionOf(assignments.of(pod, container -> container.is(PodContainer.Role.INIT)))
                .minus(unionOf(assignments.of(pod, PodContainer::serves)));
    }

    /** A container whose CPUs have gone, or are reserved now, shares the others' until it next starts. */
    private void load() throws IOException {
        Map<String, Map<String, String>> entries =
                Checkpoints.read(file, State.class).map(State::entries).orElse(Map.of());
        for (Map.Entry<String, Map<String, String>> pod : entries.entrySet()) {
            for (Map.Entry<String, String> container :
                    requireNonNullElse(pod.getValue(), Map.<String, String>of()).entrySet()) {
                CpuSet cpus = CpuSet.parse(String.valueOf(container.getValue()))
                        .orElseThrow(() -> Checkpoints.damaged(file, container + " is not a list of CPUs"));
                if (!cpus.isEmpty() && machine.cpuIds().minus(reserved).containsAll(cpus)) {
                    assignments.put(pod.getKey(), container.getKey(), cpus);
                }
            }
        }
    }

    private void save() throws IOException {
        onChange.run();
        SecretFile.write(
                file, Json.write(new State("static", shared().toString(), assignments.asTree(CpuSet::toString), 0)));
    }

    private static CpuSet unionOf(Stream<CpuSet> sets) {
        return CpuSet.of(sets.flatMapToInt(CpuSet::stream));
    }
}
