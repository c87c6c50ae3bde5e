package io.nodeplane.cri.cgroup;

import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.KernelFiles;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.resource.HugePages;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Qos;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.datapoints.Timer;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToLongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The kubelet's tree: {@code kubepods}, in it {@code burstable} and {@code besteffort}, and a group for each pod. */
public final class Cgroups {
    private static final Pattern POD_FOLDER = Pattern.compile("(?:.*-)?pod([\\da-f][\\da-f_-]+)(?:\\.slice)?");

    private final AgentSettings.Limits settings;
    private final CgroupHierarchy hierarchy;
    private final Histogram durations;
    private final Map<String, Long> burstableMillicores = new HashMap<>();
    private final Map<String, CgroupLimits> written = new ConcurrentHashMap<>();
    private long burstableShares;
    private volatile CgroupDriver driver;
    private boolean prepared;

    public Cgroups(AgentSettings.Limits settings, CgroupHierarchy hierarchy, PrometheusRegistry registry) {
        this.durations = new Meters(registry)
                .durations("kubelet_cgroup_manager_duration_seconds", "Time to write a pod's cgroup", "operation_type");
        this.settings = settings;
        this.hierarchy = hierarchy;
        this.driver = driverFor(settings.systemd());
    }

    /**
     * Uses the runtime's cgroup driver, or the configured one if the runtime names none, and creates the top-level
     * cgroups. Returns whether this call created them.
     */
    public synchronized boolean follow(Optional<Boolean> runtimeUsesSystemd, ResourceList capacity) throws IOException {
        if (prepared) {
            if (runtimeUsesSystemd.equals(Optional.of(!(driver instanceof CgroupDriver.Systemd)))) {
                throw new IOException("the container runtime has changed its cgroup driver; restart nodeplane");
            }
            return false;
        }
        boolean systemd = runtimeUsesSystemd.orElse(settings.systemd());
        if (systemd && !Files.isDirectory(Path.of("/run/systemd/system"))) {
            throw new IOException(
                    "cgroupDriver is systemd, but systemd does not run this host; set cgroupfs here and in the runtime");
        }
        driver = driverFor(systemd);
        prepare(capacity);
        prepared = true;
        return true;
    }

    /** Gives {@code cgroupRoot} the weight of these CPUs, against the other groups of a machine that it shares. */
    public void weighRoot(ResourceList capacity) throws IOException {
        if (!settings.cgroupRoot().isEmpty()) {
            driver.ensure(
                    settings.cgroupRoot(),
                    new CgroupLimits(CgroupLimits.shares(capacity.get(ResourceList.CPU)), 0, 0, 0));
        }
    }

    public boolean isUnified() {
        return hierarchy instanceof CgroupHierarchy.Unified;
    }

    /** Whether the kernel counts swap. A runtime fails on a swap limit where it does not. */
    public boolean limitsSwap() {
        return hierarchy.roots().stream()
                .anyMatch(root -> Files.exists(root.resolve("memory.memsw.limit_in_bytes"))
                        || Files.exists(root.resolve(driver.path(allPods())).resolve("memory.swap.max")));
    }

    /** The eviction threshold is not subtracted here, so that pods can cross it and be evicted before an OOM kill. */
    private void prepare(ResourceList capacity) throws IOException {
        for (AgentSettings.ReservedCgroup reserved : settings.reservedCgroups()) {
            driver.limitExisting(reserved);
        }
        if (!settings.perQos()) {
            return;
        }
        ResourceList all = capacity.with(ResourceList.PIDS, Machine.mostTasks());
        ResourceList left = settings.enforceAllocatable() ? all.minus(settings.reserved()) : all;
        long shares = CgroupLimits.shares(left.get(ResourceList.CPU));
        driver.ensure(
                allPods(), new CgroupLimits(shares, 0, left.get(ResourceList.MEMORY), left.get(ResourceList.PIDS)));
        driver.ensure(classOf(Qos.BEST_EFFORT), new CgroupLimits(CgroupLimits.shares(0), 0, 0, 0));
        if (!exists(classOf(Qos.BURSTABLE))) {
            shareOut();
        }
    }

    /** The cgroup parent that the runtime gets for the pod's containers. */
    public String parentFor(NodePod pod) {
        return settings.perQos() ? "/" + driver.path(nameOf(pod)) : "";
    }

    public void ensure(NodePod pod) throws IOException {
        ensure(pod, Resources.of(pod));
    }

    /** Lifts the pod's limits during a resize, as cgroup v1 never lets a container's limit exceed its pod's. */
    public void liftLimits(NodePod pod) throws IOException {
        ensure(pod, new Resources(Resources.of(pod).requests(), ResourceList.NONE));
    }

    /** Kills the processes left in the pod's cgroup, and removes it. Fails until they have died. */
    public void remove(String uid) throws IOException {
        if (!settings.perQos()) {
            return;
        }
        for (Qos qos : Qos.values()) {
            List<String> name = below(classOf(qos), "pod" + uid);
            driver.forget(name);
            if (exists(name)) {
                try (Timer _ = durations.labelValues("destroy").startTimer()) {
                    for (Path root : hierarchy.roots()) {
                        removeGroup(root.resolve(driver.path(name)));
                    }
                }
            }
        }
        written.remove(uid);
        synchronized (this) {
            if (burstableMillicores.remove(uid) != null) {
                shareOut();
            }
        }
    }

    public Set<String> podUids() throws IOException {
        Set<String> uids = new HashSet<>();
        for (Qos qos : settings.perQos() ? List.of(Qos.values()) : List.<Qos>of()) {
            for (Path root : hierarchy.roots()) {
                for (Path child : Directories.list(root.resolve(driver.path(classOf(qos))))) {
                    Matcher pod = POD_FOLDER.matcher(Directories.nameOf(child));
                    if (pod.matches()) {
                        uids.add(pod.group(1).replace('_', '-'));
                    }
                }
            }
        }
        return uids;
    }

    public Cgroup groupOf(NodePod pod) {
        return new Cgroup(hierarchy, driver.path(nameOf(pod)));
    }

    public Cgroup groupOfAllPods() {
        return new Cgroup(hierarchy, driver.path(allPods()));
    }

    public Cgroup root() {
        return new Cgroup(hierarchy, "");
    }

    public Optional<CgroupUsage> usageOf(NodePod pod) {
        return groupOf(pod).usage();
    }

    public Optional<CgroupUsage> usageOfAllPods() {
        return groupOfAllPods().usage();
    }

    public CgroupUsage usageOfNode() {
        return root().usage().orElseGet(() -> {
            Map<String, Long> kibibytes = KernelFiles.table(Path.of("/proc/meminfo"));
            Map<String, Long> events = KernelFiles.table(Path.of("/proc/vmstat"));
            ToLongFunction<String> bytes = name -> 1024 * kibibytes.getOrDefault(name + ":", 0L);
            long memory = Stream.of("Active", "Inactive", "Unevictable")
                    .mapToLong(bytes)
                    .sum();
            return new CgroupUsage(
                    Machine.cpuNanos(),
                    memory,
                    memory - bytes.applyAsLong("Inactive(file)"),
                    bytes.applyAsLong("AnonPages"),
                    events.getOrDefault("pgfault", 0L),
                    events.getOrDefault("pgmajfault", 0L),
                    Machine.tasks());
        });
    }

    private void ensure(NodePod pod, Resources resources) throws IOException {
        if (!settings.perQos()) {
            return;
        }
        if (Qos.of(pod) == Qos.BURSTABLE) {
            synchronized (this) {
                burstableMillicores.put(pod.uid(), resources.requests().get(ResourceList.CPU));
                shareOut();
            }
        }
        // A quota would only throttle a container that has its CPUs to itself.
        boolean pinned = pod.regularContainers()
                .anyMatch(container -> settings.placement().exclusiveCpus(pod, container) > 0);
        CgroupLimits bounds =
                CgroupLimits.of(resources, settings.cpuQuota() && !pinned).withPids(settings.podPids());
        if (!bounds.equals(written.get(pod.uid())) || !exists(nameOf(pod))) {
            try (Timer _ = durations
                    .labelValues(written.remove(pod.uid()) == null ? "create" : "update")
                    .startTimer()) {
                driver.ensure(nameOf(pod), bounds);
                hierarchy.limitHugePages(driver.path(nameOf(pod)), HugePages.bySize(resources.requests()));
            }
            written.put(pod.uid(), bounds);
        }
    }

    private synchronized void shareOut() throws IOException {
        long shares = CgroupLimits.shares(
                burstableMillicores.values().stream().mapToLong(Long::longValue).sum());
        if (shares != burstableShares) {
            driver.ensure(classOf(Qos.BURSTABLE), new CgroupLimits(shares, 0, 0, 0));
            burstableShares = shares;
        }
    }

    private static void removeGroup(Path group) throws IOException {
        for (Path child : Directories.list(group)) {
            if (Files.isDirectory(child)) {
                removeGroup(child);
            }
        }
        // A process outside our PID namespace is listed as 0.
        KernelFiles.text(group.resolve("cgroup.procs"))
                .lines()
                .map(Long::parseLong)
                .filter(pid -> pid > 1 && pid != ProcessHandle.current().pid())
                .forEach(pid -> ProcessHandle.of(pid).ifPresent(ProcessHandle::destroyForcibly));
        Files.deleteIfExists(group);
    }

    private CgroupDriver driverFor(boolean systemd) {
        return systemd ? new CgroupDriver.Systemd(hierarchy) : new CgroupDriver.Files(hierarchy);
    }

    private boolean exists(List<String> name) {
        return hierarchy.has(driver.path(name));
    }

    private List<String> allPods() {
        return below(settings.cgroupRoot(), "kubepods");
    }

    private List<String> classOf(Qos qos) {
        return qos == Qos.GUARANTEED
                ? allPods()
                : below(allPods(), qos.toString().toLowerCase(Locale.ROOT));
    }

    private List<String> nameOf(NodePod pod) {
        return below(classOf(Qos.of(pod)), "pod" + pod.uid());
    }

    private static List<String> below(List<String> parent, String child) {
        return Stream.concat(parent.stream(), Stream.of(child)).toList();
    }
}
