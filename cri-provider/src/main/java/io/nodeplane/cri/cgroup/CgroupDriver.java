package io.nodeplane.cri.cgroup;

import static java.util.stream.Collectors.joining;

import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.Programs;
import io.nodeplane.agent.resource.ResourceList;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Who makes cgroups and how they are named. It must be the runtime's choice too. */
sealed interface CgroupDriver {
    /** The group's path below a root of the hierarchy. */
    String path(List<String> name);

    void ensure(List<String> name, CgroupLimits bounds) throws IOException;

    /** Holds a cgroup of the host's to its reservation, and changes no limit that this leaves out. */
    void limitExisting(AgentSettings.ReservedCgroup cgroup) throws IOException;

    /** Called before the cgroup's directories are removed, even if there are none. */
    void forget(List<String> name) throws IOException;

    /** The cgroupfs driver: we write the cgroup files ourselves. */
    record Files(CgroupHierarchy hierarchy) implements CgroupDriver {
        @Override
        public String path(List<String> name) {
            return String.join("/", name);
        }

        @Override
        public void ensure(List<String> name, CgroupLimits bounds) throws IOException {
            hierarchy.write(path(name), bounds);
        }

        @Override
        public void limitExisting(AgentSettings.ReservedCgroup cgroup) throws IOException {
            if (!hierarchy.has(cgroup.path())) {
                throw new IOException(cgroup.field() + ": there is no cgroup /" + cgroup.path() + "; create it");
            }
            hierarchy.limitOnly(cgroup.path(), cgroup.limits());
        }

        @Override
        public void forget(List<String> name) {}
    }

    /** Each group is a slice. systemd must know the limits, or it would put its own back at the next reload. */
    record Systemd(CgroupHierarchy hierarchy) implements CgroupDriver {
        private static final Duration TIMEOUT = Duration.ofSeconds(30);

        @Override
        public String path(List<String> name) {
            return IntStream.rangeClosed(1, name.size())
                    .mapToObj(depth -> slice(name.subList(0, depth)))
                    .collect(joining("/"));
        }

        @Override
        public void ensure(List<String> name, CgroupLimits bounds) throws IOException {
            boolean unified = hierarchy instanceof CgroupHierarchy.Unified;
            // systemd keeps a quota in whole percent, and could overwrite a more exact one at any time.
            long percent = Math.ceilDiv(bounds.cpuQuotaMicros() * 100, CgroupLimits.PERIOD_MICROS);
            systemctl("start", slice(name));
            systemctl(
                    "set-property",
                    "--runtime",
                    slice(name),
                    "CPUAccounting=yes",
                    "MemoryAccounting=yes",
                    "TasksAccounting=yes",
                    unified ? "CPUWeight=" + bounds.cpuWeight() : "CPUShares=" + bounds.cpuShares(),
                    "CPUQuota=" + (percent == 0 ? "" : percent + "%"),
                    (unified ? "MemoryMax=" : "MemoryLimit=") + orInfinity(bounds.memory()),
                    "TasksMax=" + orInfinity(bounds.pids()));
            // systemd only logs a limit that the kernel refuses. Writing it again brings the error here.
            hierarchy.write(path(name), bounds.withCpuQuotaMicros(percent * CgroupLimits.PERIOD_MICROS / 100));
        }

        @Override
        public void limitExisting(AgentSettings.ReservedCgroup cgroup) throws IOException {
            String path = cgroup.path().matches(".*\\.(slice|service|scope)")
                    ? cgroup.path()
                    : path(List.of(cgroup.path().split("/", -1)));
            ResourceList limits = cgroup.limits();
            new Files(hierarchy).limitExisting(new AgentSettings.ReservedCgroup(cgroup.field(), path, limits));
            boolean unified = hierarchy instanceof CgroupHierarchy.Unified;
            CgroupLimits cpu = CgroupLimits.ofReservation(limits);
            Map<String, String> properties = Map.of(
                    ResourceList.CPU, unified ? "CPUWeight=" + cpu.cpuWeight() : "CPUShares=" + cpu.cpuShares(),
                    ResourceList.MEMORY, (unified ? "MemoryMax=" : "MemoryLimit=") + limits.get(ResourceList.MEMORY),
                    ResourceList.PIDS, "TasksMax=" + limits.get(ResourceList.PIDS));
            for (Map.Entry<String, String> property : properties.entrySet()) {
                if (limits.get(property.getKey()) > 0) {
                    systemctl("set-property", "--runtime", Directories.nameOf(Path.of(path)), property.getValue());
                }
            }
        }

        @Override
        public void forget(List<String> name) throws IOException {
            // Delete the drop-ins first: after a crash, a pod's leftovers are found by its cgroup.
            Directories.delete(Path.of("/run/systemd/system.control", slice(name) + ".d"));
            if (hierarchy.has(path(name))) {
                systemctl("stop", slice(name));
            }
        }

        /** A dash in a slice's name is a step down the tree. */
        private static String slice(List<String> name) {
            return name.stream().map(step -> step.replace('-', '_')).collect(joining("-", "", ".slice"));
        }

        private static String orInfinity(long limit) {
            return limit == 0 ? "infinity" : Long.toString(limit);
        }

        private static void systemctl(String... arguments) throws IOException {
            Programs.run(
                    TIMEOUT,
                    Stream.concat(Stream.of("systemctl"), Stream.of(arguments)).toArray(String[]::new));
        }
    }
}
