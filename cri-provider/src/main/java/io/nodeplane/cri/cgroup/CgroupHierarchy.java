package io.nodeplane.cri.cgroup;

import io.nodeplane.agent.host.KernelFiles;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.resource.HugePages;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.task.Failures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The kernel's cgroup files, in either version. A group is a path relative to the root. */
public sealed interface CgroupHierarchy {
    static CgroupHierarchy detect() throws IOException {
        Path base = Path.of("/sys/fs/cgroup");
        if (Files.exists(base.resolve("cgroup.controllers"))) {
            return new Unified(base);
        }
        Map<String, Path> byController = new HashMap<>();
        for (Mounts.Entry mount : Mounts.all()) {
            if (mount.type().startsWith("cgroup")
                    && mount.point().startsWith(base)
                    && Files.exists(mount.point().resolve("cgroup.procs"))) {
                byController.put(mount.point().toString(), mount.point());
                mount.options().forEach(controller -> byController.put(controller, mount.point()));
            }
        }
        if (!byController.containsKey("cpu") || !byController.containsKey("memory")) {
            throw new IOException("the cpu and memory cgroups are not mounted under " + base + "; mount them");
        }
        return new Split(byController);
    }

    /** Every directory that may hold a group. */
    Set<Path> roots();

    default boolean has(String group) {
        return roots().stream().anyMatch(root -> Files.exists(root.resolve(group)));
    }

    /** Makes the group if it is missing. */
    void write(String group, CgroupLimits bounds) throws IOException;

    /** Sets the CPU weight, memory and PIDs that the list names, and leaves the rest. */
    void limitOnly(String group, ResourceList limits) throws IOException;

    /** Takes bytes by page size. It does nothing on a kernel without that controller. */
    void limitHugePages(String group, Map<Long, Long> bytes) throws IOException;

    /** Empty if the group has no memory accounting, as is so for the root in version 2. */
    Optional<CgroupUsage> usage(String group);

    CgroupDetails details(String group);

    /** Where the group's children and processes are listed. */
    Path folderOf(String group);

    /** Version 1: a tree for each controller. */
    record Split(Map<String, Path> byController) implements CgroupHierarchy {
        @Override
        public Set<Path> roots() {
            return Set.copyOf(byController.values());
        }

        @Override
        public void write(String group, CgroupLimits bounds) throws IOException {
            for (String controller : List.of("cpu", "cpuacct", "memory", "pids")) {
                if (byController.containsKey(controller)) {
                    Files.createDirectories(file(controller, group, ""));
                }
            }
            Files.writeString(file("cpu", group, "cpu.shares"), Long.toString(bounds.cpuShares()));
            limit(file("cpu", group, "cpu.cfs_quota_us"), bounds.cpuQuotaMicros(), "-1");
            limit(file("memory", group, "memory.limit_in_bytes"), bounds.memory(), "-1");
            limit(file("pids", group, "pids.max"), bounds.pids(), "max");
        }

        @Override
        public void limitOnly(String group, ResourceList limits) throws IOException {
            long shares = CgroupLimits.ofReservation(limits).cpuShares();
            limitIfAny(file("cpu", group, "cpu.shares"), limits.get(ResourceList.CPU) > 0 ? shares : 0);
            limitIfAny(file("memory", group, "memory.limit_in_bytes"), limits.get(ResourceList.MEMORY));
            limitIfAny(file("pids", group, "pids.max"), limits.get(ResourceList.PIDS));
        }

        @Override
        public void limitHugePages(String group, Map<Long, Long> bytes) throws IOException {
            if (byController.containsKey("hugetlb")) {
                for (Map.Entry<Long, Long> size : bytes.entrySet()) {
                    Files.createDirectories(file("hugetlb", group, ""));
                    limitIfAny(
                            file(
                                    "hugetlb",
                                    group,
                                    "hugetlb." + HugePages.cgroupNameOf(size.getKey()) + ".limit_in_bytes"),
                            size.getValue());
                }
            }
        }

        @Override
        public Optional<CgroupUsage> usage(String group) {
            Map<String, Long> stat = KernelFiles.table(file("memory", group, "memory.stat"));
            long memory = KernelFiles.number(file("memory", group, "memory.usage_in_bytes"));
            return stat.isEmpty()
                    ? Optional.empty()
                    : Optional.of(new CgroupUsage(
                            KernelFiles.number(file("cpuacct", group, "cpuacct.usage")),
                            memory,
                            Math.max(0, memory - stat.getOrDefault("total_inactive_file", 0L)),
                            stat.getOrDefault("total_rss", 0L),
                            stat.getOrDefault("total_pgfault", 0L),
                            stat.getOrDefault("total_pgmajfault", 0L),
                            KernelFiles.number(file("pids", group, "pids.current"))));
        }

        @Override
        public CgroupDetails details(String group) {
            return CgroupDetails.ofVersion1(file("cpu", group, ""), folderOf(group), file("blkio", group, ""));
        }

        @Override
        public Path folderOf(String group) {
            return file("memory", group, "");
        }

        private Path file(String controller, String group, String name) {
            return byController
                    .getOrDefault(controller, Path.of("/sys/fs/cgroup", controller))
                    .resolve(group)
                    .resolve(name);
        }
    }

    /** Version 2: one tree. */
    record Unified(Path root) implements CgroupHierarchy {
        @Override
        public Set<Path> roots() {
            return Set.of(root);
        }

        @Override
        public void write(String group, CgroupLimits bounds) throws IOException {
            Path folder = delegateDownTo(group);
            Files.writeString(folder.resolve("cpu.weight"), Long.toString(bounds.cpuWeight()));
            limit(folder.resolve("cpu.max"), bounds.cpuQuotaMicros(), "max");
            limit(folder.resolve("memory.max"), bounds.memory(), "max");
            limit(folder.resolve("pids.max"), bounds.pids(), "max");
        }

        @Override
        public void limitOnly(String group, ResourceList limits) throws IOException {
            Path folder = delegateDownTo(group);
            long weight = CgroupLimits.ofReservation(limits).cpuWeight();
            limitIfAny(folder.resolve("cpu.weight"), limits.get(ResourceList.CPU) > 0 ? weight : 0);
            limitIfAny(folder.resolve("memory.max"), limits.get(ResourceList.MEMORY));
            limitIfAny(folder.resolve("pids.max"), limits.get(ResourceList.PIDS));
        }

        @Override
        public void limitHugePages(String group, Map<Long, Long> bytes) throws IOException {
            for (Map.Entry<Long, Long> size : bytes.entrySet()) {
                Path file = root.resolve(group, "hugetlb." + HugePages.cgroupNameOf(size.getKey()) + ".max");
                if (Files.exists(file)) {
                    limitIfAny(file, size.getValue());
                }
            }
        }

        @Override
        public Optional<CgroupUsage> usage(String group) {
            Path folder = root.resolve(group);
            Map<String, Long> stat = KernelFiles.table(folder.resolve("memory.stat"));
            long memory = KernelFiles.number(folder.resolve("memory.current"));
            return !Files.exists(folder.resolve("memory.current"))
                    ? Optional.empty()
                    : Optional.of(new CgroupUsage(
                            1000 * KernelFiles.table(folder.resolve("cpu.stat")).getOrDefault("usage_usec", 0L),
                            memory,
                            Math.max(0, memory - stat.getOrDefault("inactive_file", 0L)),
                            stat.getOrDefault("anon", 0L),
                            stat.getOrDefault("pgfault", 0L),
                            stat.getOrDefault("pgmajfault", 0L),
                            KernelFiles.number(folder.resolve("pids.current"))));
        }

        @Override
        public CgroupDetails details(String group) {
            return CgroupDetails.ofVersion2(folderOf(group));
        }

        @Override
        public Path folderOf(String group) {
            return root.resolve(group);
        }

        /** Makes the group if it is missing, and returns its folder. */
        private Path delegateDownTo(String group) throws IOException {
            Path folder = root;
            for (Path step : Path.of(group)) {
                delegate(folder);
                folder = Files.createDirectories(folder.resolve(step));
            }
            return folder;
        }

        /** A child has a controller's files only once its parent passes the controller down. */
        private static void delegate(Path parent) throws IOException {
            List<String> offered = List.of(
                    KernelFiles.text(parent.resolve("cgroup.controllers")).split(" ", -1));
            List<String> passed = List.of(
                    KernelFiles.text(parent.resolve("cgroup.subtree_control")).split(" ", -1));
            for (String controller : List.of("cpu", "memory", "pids", "hugetlb")) {
                if (offered.contains(controller) && !passed.contains(controller)) {
                    Files.writeString(parent.resolve("cgroup.subtree_control"), "+" + controller);
                }
            }
        }
    }

    private static void limitIfAny(Path file, long value) throws IOException {
        if (value > 0) {
            limit(file, value, "");
        }
    }

    /** A kernel without the file is fine for as long as nothing is to be limited. */
    private static void limit(Path file, long value, String none) throws IOException {
        if (value > 0 || Files.exists(file)) {
            try {
                Files.writeString(file, value > 0 ? Long.toString(value) : none, StandardOpenOption.WRITE);
            } catch (IOException e) {
                throw new IOException("cannot write " + value + " to " + file + ": " + Failures.describe(e), e);
            }
        }
    }
}
