package io.nodeplane.cri.stats;

import io.nodeplane.agent.host.FilesystemStats;
import io.nodeplane.agent.host.KernelFiles;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.summary.MetricPage;
import io.nodeplane.cri.cgroup.Cgroup;
import io.nodeplane.cri.cgroup.CgroupDetails;
import io.nodeplane.cri.cgroup.CgroupLimits;
import io.nodeplane.cri.cgroup.CgroupUsage;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.Sandbox;
import io.nodeplane.cri.worker.PodReport;
import io.nodeplane.cri.worker.PodWorker;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One scrape of {@code /metrics/cadvisor}, under cAdvisor's names. It reads the kernel's files, and asks the runtime nothing. */
public final class CadvisorMetrics {
    private final MetricPage page = new MetricPage();
    private final Map<String, String> deviceNames = new HashMap<>();
    private final long now;

    private CadvisorMetrics(Instant now) {
        this.now = now.toEpochMilli();
    }

    public static MetricSnapshots of(StatsProvider stats, List<PodWorker> pods, Instant now) throws IOException {
        CadvisorMetrics metrics = new CadvisorMetrics(now);
        metrics.machine(stats);
        for (PodWorker worker : pods) {
            if (worker.isActive() && !worker.isGone()) {
                metrics.pod(
                        worker.report(), stats.cgroups().groupOf(worker.report().pod()));
            }
        }
        return metrics.page.snapshots();
    }

    private void machine(StatsProvider stats) throws IOException {
        ResourceList total = stats.capacity().total();
        page.gauge("machine_cpu_cores", "CPUs of the Node", total.get(ResourceList.CPU) / 1000.0, 0, Labels.EMPTY);
        page.gauge(
                "machine_memory_bytes", "Memory of the Node", (double) total.get(ResourceList.MEMORY), 0, Labels.EMPTY);
        Cgroup allPods = stats.cgroups().groupOfAllPods();
        allPods.usage().ifPresent(usage -> group(usage, allPods.details(), labels(allPods, "", "", "", "", "")));
        if (!stats.secondNode()) {
            Cgroup root = stats.cgroups().root();
            Labels labels = labels(root, "", "", "", "", "");
            group(stats.usageOfNode(), root.details(), labels);
            NetworkTraffic.ofTheMachine().forEach(traffic -> network(traffic, labels));
            FilesystemStats disk = stats.nodeDisk();
            Labels ofDisk = labels.add(
                    "device", Files.getFileStore(stats.folders().root()).name());
            gauge("fs_usage_bytes", "Space in use", disk.used(), ofDisk);
            gauge("fs_limit_bytes", "Size of the file system", disk.capacity(), ofDisk);
        }
    }

    private void pod(PodReport report, Cgroup group) throws IOException {
        NodePod pod = report.pod();
        Optional<CgroupUsage> total = group.usage();
        Optional<Sandbox> sandbox = report.state().readySandbox();
        if (total.isEmpty() || sandbox.isEmpty()) {
            return;
        }
        Labels ofPod = labels(group, pod.namespace(), pod.name(), "", "", "");
        group(total.get(), group.details(), ofPod);
        Map<String, Cgroup> children = group.containers();
        NetworkTraffic.ofSandbox(Optional.ofNullable(children.get(sandbox.get().id())))
                .forEach(traffic -> network(traffic, ofPod));
        for (ContainerAttempt attempt : report.state().attempts()) {
            Cgroup own = children.get(attempt.id());
            if (own != null && attempt.isRunning()) {
                Labels labels = labels(own, pod.namespace(), pod.name(), attempt.name(), attempt.image(), attempt.id());
                own.usage().ifPresent(usage -> group(usage, own.details(), labels));
                gauge(
                        "start_time_seconds",
                        "When the container started",
                        attempt.started().getEpochSecond(),
                        labels);
            }
        }
    }

    private void group(CgroupUsage usage, CgroupDetails details, Labels labels) {
        gauge("last_seen", "The time of this scrape", now / 1000, labels);
        seconds("cpu_usage", "CPU time used", usage.cpuNanos(), labels.add("cpu", "total"));
        CgroupLimits limits = details.limits();
        gauge("spec_cpu_shares", "CPU weight", limits.cpuShares(), labels);
        gauge("spec_cpu_period", "Length of a period, in microseconds", CgroupLimits.PERIOD_MICROS, labels);
        gauge("spec_memory_limit_bytes", "Memory limit, or 0 for none", limits.memory(), labels);
        if (limits.cpuQuotaMicros() > 0) {
            gauge("spec_cpu_quota", "CPU time allowed in a period, in microseconds", limits.cpuQuotaMicros(), labels);
            counter(
                    "cpu_cfs_periods",
                    "Periods in which it had work",
                    details.throttling().periods(),
                    labels);
            counter(
                    "cpu_cfs_throttled_periods",
                    "Periods in which its quota ran out",
                    details.throttling().throttledPeriods(),
                    labels);
            seconds(
                    "cpu_cfs_throttled",
                    "Time for which it was throttled",
                    details.throttling().throttledNanos(),
                    labels);
        }
        gauge("memory_usage_bytes", "Memory in use, with the page cache", usage.memory(), labels);
        gauge("memory_working_set_bytes", "Memory that it could not give back", usage.workingSet(), labels);
        gauge("memory_rss", "Anonymous memory, in bytes", usage.rss(), labels);
        gauge("memory_cache", "Page cache, in bytes", details.cache(), labels);
        gauge("memory_swap", "Swap in use, in bytes", details.swap(), labels);
        counter("oom_events", "Processes killed for lack of memory", details.oomKills(), labels);
        gauge("threads", "Threads that run in it", usage.tasks(), labels);
        details.disks().forEach((number, traffic) -> {
            Labels ofDisk = labels.add("device", deviceNames.computeIfAbsent(number, CadvisorMetrics::deviceName));
            counter("fs_reads", "Reads from a disk", traffic.reads(), ofDisk);
            counter("fs_writes", "Writes to a disk", traffic.writes(), ofDisk);
            counter("fs_reads_bytes", "Bytes read from a disk", traffic.bytesRead(), ofDisk);
            counter("fs_writes_bytes", "Bytes written to a disk", traffic.bytesWritten(), ofDisk);
        });
    }

    private void network(NetworkTraffic traffic, Labels labels) {
        Labels ofInterface = labels.add("interface", traffic.name());
        direction("network_receive", traffic.received(), ofInterface);
        direction("network_transmit", traffic.sent(), ofInterface);
    }

    private void direction(String prefix, NetworkTraffic.Direction traffic, Labels labels) {
        counter(prefix + "_bytes", "Bytes", traffic.bytes(), labels);
        counter(prefix + "_packets", "Packets", traffic.packets(), labels);
        counter(prefix + "_packets_dropped", "Packets dropped", traffic.dropped(), labels);
        counter(prefix + "_errors", "Errors", traffic.errors(), labels);
    }

    private void gauge(String name, String help, long value, Labels labels) {
        page.gauge("container_" + name, help, (double) value, now, labels);
    }

    private void counter(String name, String help, long value, Labels labels) {
        page.counter("container_" + name, help, (double) value, now, labels);
    }

    private void seconds(String name, String help, long nanos, Labels labels) {
        page.counter("container_" + name + "_seconds", help, nanos / 1e9, now, labels);
    }

    /** Queries tell a container from a total by whether {@code container} and {@code image} are empty. */
    private static Labels labels(
            Cgroup group, String namespace, String pod, String container, String image, String id) {
        return Labels.of(
                "container",
                container,
                "id",
                "/" + group.path(),
                "image",
                image,
                "name",
                id,
                "namespace",
                namespace,
                "pod",
                pod);
    }

    private static String deviceName(String number) {
        return KernelFiles.text(Path.of("/sys/dev/block", number, "uevent"))
                .lines()
                .filter(line -> line.startsWith("DEVNAME="))
                .map(line -> "/dev/" + line.substring("DEVNAME=".length()))
                .findFirst()
                .orElse(number);
    }
}
