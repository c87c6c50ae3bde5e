package io.nodeplane.cri.device;

import static java.util.Comparator.comparing;

import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.cri.allocation.TopologyHint;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.ToLongBiFunction;
import java.util.stream.Stream;

/**
 * Chooses a container's devices. It has no effect but to ask the plugin.
 *
 * @param reusable those of the pod's plain init containers, which come first
 */
record DeviceChoice(String resource, List<Device> reusable, List<Device> free) {
    @FunctionalInterface
    interface Preference {
        List<String> among(List<String> available, List<String> required, int size)
                throws IOException, InterruptedException;
    }

    /** Devices on the NUMA nodes come before the plugin's preference, and that before all others. */
    List<Device> choose(long count, Optional<CpuSet> nodes, Preference plugin)
            throws IOException, InterruptedException {
        if (count > reusable.size() + free.size()) {
            throw AdmissionFailure.ofAllocation(
                    "requested number of devices unavailable for %s. Requested: %d, Available: %d"
                            .formatted(resource, count - reusable.size(), free.size()));
        }
        int size = (int) count;
        Set<Device> chosen = new LinkedHashSet<>(reusable);
        List<Device> aligned = free.stream()
                .filter(device -> nodes.filter(device::isOn).isPresent())
                .toList();
        boolean hasAChoiceOnTheNodes = chosen.size() + aligned.size() > size;
        if (!hasAChoiceOnTheNodes) {
            chosen.addAll(aligned);
        }
        if (chosen.size() < size) {
            List<Device> candidates = hasAChoiceOnTheNodes ? aligned : free;
            Map<String, Device> byId = new TreeMap<>();
            Stream.concat(chosen.stream(), candidates.stream()).forEach(device -> byId.put(device.id(), device));
            plugin
                    .among(
                            List.copyOf(byId.keySet()),
                            chosen.stream().map(Device::id).toList(),
                            size)
                    .stream()
                    .flatMap(id -> Stream.ofNullable(byId.get(id)))
                    .forEach(chosen::add);
            candidates.stream()
                    .sorted(comparing(device -> device.nodes().isEmpty()))
                    .forEach(chosen::add);
        }
        return chosen.stream().limit(size).toList();
    }

    /** Empty if the plugin names no NUMA nodes. {@code all} includes the devices that are taken. */
    Optional<List<TopologyHint>> hints(long count, List<Device> all, CpuSet machine) {
        ToLongBiFunction<List<Device>, CpuSet> countOn = (devices, nodes) ->
                devices.stream().filter(device -> device.isOn(nodes)).count();
        return all.stream().allMatch(device -> device.nodes().isEmpty())
                ? Optional.empty()
                : Optional.of(TopologyHint.among(
                        machine,
                        nodes -> countOn.applyAsLong(all, nodes) >= count,
                        nodes -> reusable.stream()
                                        .allMatch(device -> device.nodes().isEmpty() || device.isOn(nodes))
                                && countOn.applyAsLong(reusable, nodes) + countOn.applyAsLong(free, nodes) >= count));
    }
}
