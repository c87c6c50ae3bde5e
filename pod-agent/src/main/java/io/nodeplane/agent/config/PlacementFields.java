package io.nodeplane.agent.config;

import static io.nodeplane.document.Unset.or;

import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.resource.ResourceList;
import java.io.IOException;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Reads the fields of the CPU, memory and topology managers. */
record PlacementFields(ConfigFile file, KubeletConfiguration fields) {
    private static final String CLOSEST = "prefer-closest-numa-nodes";
    private static final String MOST_NODES = "max-allowable-numa-nodes";
    private static final int USUAL_MOST_NODES = 8;

    /** Every combination of NUMA nodes is weighed. */
    private static final int UTMOST_NODES = 16;

    Placement read() throws IOException {
        boolean staticCpus = is("static", "none", fields.cpuManagerPolicy, "cpuManagerPolicy");
        Map<String, String> options = fields.topologyManagerPolicyOptions;
        options.keySet().stream()
                .filter(name -> !name.equals(CLOSEST) && !name.equals(MOST_NODES))
                .forEach(name -> file.warn("topologyManagerPolicyOptions", name + " is not supported, ignored"));
        String mostNodes = options.getOrDefault(MOST_NODES, Integer.toString(USUAL_MOST_NODES));
        file.require(mostNodes.matches("\\d{1,9}"), "topologyManagerPolicyOptions", MOST_NODES + " must be a number");
        return new Placement(
                staticCpus,
                cpuOptions(),
                CpuSet.parse(fields.reservedSystemCPUs)
                        .orElseThrow(() -> file.wrong("reservedSystemCPUs", "must be a list of CPUs such as 0-1,4")),
                file.period(all -> all.cpuManagerReconcilePeriod, "cpuManagerReconcilePeriod"),
                is("Static", "None", fields.memoryManagerPolicy, "memoryManagerPolicy"),
                reservedMemory(),
                named(Placement.TopologyPolicy.values(), or(fields.topologyManagerPolicy, "none"))
                        .orElseThrow(() -> file.wrong(
                                "topologyManagerPolicy", "must be none, best-effort, restricted or single-numa-node")),
                is("pod", "container", fields.topologyManagerScope, "topologyManagerScope"),
                isOn(options, CLOSEST, "topologyManagerPolicyOptions"),
                Math.clamp(Integer.parseInt(mostNodes), USUAL_MOST_NODES, UTMOST_NODES));
    }

    private Set<Placement.CpuOption> cpuOptions() throws IOException {
        Set<Placement.CpuOption> chosen = EnumSet.noneOf(Placement.CpuOption.class);
        for (String name : fields.cpuManagerPolicyOptions.keySet()) {
            if (isOn(fields.cpuManagerPolicyOptions, name, "cpuManagerPolicyOptions")) {
                named(Placement.CpuOption.values(), name)
                        .ifPresentOrElse(
                                chosen::add,
                                () -> file.warn("cpuManagerPolicyOptions", name + " is not supported, ignored"));
            }
        }
        return chosen;
    }

    private Map<Integer, ResourceList> reservedMemory() throws IOException {
        Map<Integer, ResourceList> byNode = new TreeMap<>();
        for (KubeletConfiguration.MemoryReservation reservation : fields.reservedMemory) {
            for (Map.Entry<String, String> limit : reservation.limits.entrySet()) {
                String type = limit.getKey();
                file.require(
                        type.matches("memory|hugepages-\\d+[KMG]i"),
                        "reservedMemory",
                        type + " is neither memory nor a size of huge pages");
                byNode.merge(
                        reservation.numaNode,
                        ResourceList.NONE.with(type, file.quantity(type, limit.getValue(), "reservedMemory")),
                        ResourceList::plus);
            }
        }
        return byNode;
    }

    /** For a field with two values, of which {@code usual} is the default. */
    private boolean is(String special, String usual, String value, String field) throws IOException {
        file.require(Set.of("", usual, special).contains(value), field, "must be " + usual + " or " + special);
        return value.equals(special);
    }

    private boolean isOn(Map<String, String> options, String name, String field) throws IOException {
        String value = options.getOrDefault(name, "false");
        file.require(value.matches("(?i)true|false|[tf01]"), field, name + " must be true or false");
        return value.matches("(?i)true|[t1]");
    }

    private static <E extends Enum<E>> Optional<E> named(E[] choices, String name) {
        return Stream.of(choices)
                .filter(choice ->
                        choice.name().toLowerCase(Locale.ROOT).replace('_', '-').equals(name))
                .findFirst();
    }
}
