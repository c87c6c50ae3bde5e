package io.nodeplane.agent.config;

import static io.nodeplane.document.Unset.or;

import io.nodeplane.agent.resource.ResourceList;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads the fields about capacity, reservations and cgroups. */
record LimitFields(ConfigFile file, KubeletConfiguration fields) {
    private static final int MOST = Integer.MAX_VALUE;
    private static final KubeletConfiguration DEFAULTS = new KubeletConfiguration();

    AgentSettings.Limits read() throws IOException {
        String driver = or(fields.cgroupDriver, DEFAULTS.cgroupDriver);
        file.require(
                Set.of("cgroupfs", "systemd").contains(driver),
                "cgroupDriver",
                "must be cgroupfs or systemd, as the runtime has it");
        fields.enforceNodeAllocatable.stream()
                .filter(level -> !level.matches("pods|none|(kube|system)-reserved(-compressible)?"))
                .forEach(level -> file.warn("enforceNodeAllocatable", level + " is not supported, ignored"));
        Placement placement = new PlacementFields(file, fields).read();
        ResourceList kube = reserved(fields.kubeReserved, "kubeReserved");
        ResourceList system = reserved(fields.systemReserved, "systemReserved");
        ResourceList reserved = placement.reservedCpus().isEmpty()
                ? kube.plus(system)
                : kube.plus(system)
                        .with(ResourceList.CPU, 1000L * placement.reservedCpus().size());
        file.require(
                !placement.staticCpus() || reserved.get(ResourceList.CPU) > 0,
                "cpuManagerPolicy",
                "static needs reservedSystemCPUs, or CPU in kubeReserved or systemReserved");
        return new AgentSettings.Limits(
                file.within(1, MOST, or(fields.maxPods, DEFAULTS.maxPods), "maxPods"),
                file.within(0, MOST, fields.podsPerCore, "podsPerCore"),
                reserved,
                driver.equals("systemd"),
                steps(fields.cgroupRoot, "cgroupRoot"),
                fields.cgroupsPerQOS,
                fields.enforceNodeAllocatable.contains("pods"),
                fields.cpuCFSQuota,
                Math.max(0, fields.podPidsLimit),
                !fields.singleProcessOOMKill,
                Stream.concat(
                                enforced("kube", fields.kubeReservedCgroup, kube).stream(),
                                enforced("system", fields.systemReservedCgroup, system).stream())
                        .toList(),
                placement);
    }

    private Optional<AgentSettings.ReservedCgroup> enforced(String whose, String cgroup, ResourceList reserved)
            throws IOException {
        boolean all = fields.enforceNodeAllocatable.contains(whose + "-reserved");
        if (!all && !fields.enforceNodeAllocatable.contains(whose + "-reserved-compressible")) {
            return Optional.empty();
        }
        String field = whose + "ReservedCgroup";
        List<String> steps = steps(cgroup, field);
        file.require(!steps.isEmpty(), "enforceNodeAllocatable", whose + "-reserved needs " + field);
        ResourceList limits = all ? reserved : ResourceList.NONE.with(ResourceList.CPU, reserved.get(ResourceList.CPU));
        return Optional.of(new AgentSettings.ReservedCgroup(field, String.join("/", steps), limits));
    }

    private List<String> steps(String cgroup, String field) throws IOException {
        List<String> steps =
                Stream.of(cgroup.split("/", -1)).filter(step -> !step.isEmpty()).toList();
        file.require(!steps.contains(".."), field, "must not hold \"..\"");
        return steps;
    }

    private ResourceList reserved(Map<String, String> quantities, String field) throws IOException {
        List<String> known = List.of(ResourceList.CPU, ResourceList.MEMORY, ResourceList.STORAGE, ResourceList.PIDS);
        ResourceList reserved = ResourceList.NONE;
        for (Map.Entry<String, String> entry : quantities.entrySet()) {
            file.require(known.contains(entry.getKey()), field, entry.getKey() + " is not one of " + known);
            reserved = reserved.with(
                    entry.getKey(), file.quantity(entry.getKey(), entry.getValue(), field + "." + entry.getKey()));
        }
        return reserved;
    }
}
