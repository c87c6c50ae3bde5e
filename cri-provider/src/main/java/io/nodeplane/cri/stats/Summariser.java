package io.nodeplane.cri.stats;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.FilesystemStats;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.agent.summary.CpuRates;
import io.nodeplane.agent.summary.Summary;
import io.nodeplane.agent.time.Times;
import io.nodeplane.cri.cgroup.CgroupUsage;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.PodState;
import io.nodeplane.cri.runtime.Sandbox;
import io.nodeplane.cri.volume.MeasuredVolume;
import io.nodeplane.cri.worker.PodReport;
import io.nodeplane.cri.worker.PodWorker;
import java.io.IOException;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Measures the node and its pods for the two routes of statistics. */
public final class Summariser {

    private final String nodeName;
    private final InstantSource clock;
    private final StatsProvider statsProvider;
    private final Supplier<List<PodWorker>> pods;
    private final CpuRates rates = new CpuRates();

    public Summariser(
            String nodeName, StatsProvider statsProvider, Supplier<List<PodWorker>> pods, InstantSource clock) {
        this.clock = clock;
        this.nodeName = nodeName;
        this.statsProvider = statsProvider;
        this.pods = pods;
    }

    /** Without storage, no directory is walked, disk use reads as zero, and pods' network is left out. */
    public Summary summarise(boolean withStorage) throws IOException, InterruptedException {
        Reading reading = new Reading(withStorage);
        List<Summary.PodStats> ofPods = new ArrayList<>();
        for (PodWorker worker : pods.get()) {
            PodReport report = worker.report();
            // A deleted pod may have the same name as its replacement.
            if (worker.isActive()
                    && !worker.isGone()
                    && report.state().readySandbox().isPresent()) {
                ofPods.add(reading.pod(report, worker.measuredVolumes()));
            }
        }
        return new Summary(reading.node(), ofPods);
    }

    /** The measurements taken at one moment. */
    private final class Reading {
        private final Instant now;
        private final Map<String, Cri.ContainerStats> containers;
        private final FilesystemStats nodeDisk;
        private final FilesystemStats imageDisk;
        private final boolean withStorage;

        Reading(boolean withStorage) throws IOException, InterruptedException {
            this.containers = statsProvider.runtime().stats();
            this.now = clock.instant();
            this.nodeDisk = statsProvider.nodeDisk();
            this.imageDisk = FilesystemStats.of(statsProvider.images().folder());
            this.withStorage = withStorage;
        }

        Summary.NodeStats node() throws IOException, InterruptedException {
            Instant boot = Machine.bootTime();
            CgroupUsage usage = statsProvider.usageOfNode();
            Summary.Filesystem imageFs = filesystem(
                    imageDisk, PodStorage.sizeOf(statsProvider.images().filesystem()));
            String booted = Times.stamp(boot);
            List<Summary.ContainerStats> system = statsProvider.cgroups().usageOfAllPods().stream()
                    .map(all -> new Summary.ContainerStats(
                            "pods",
                            booted,
                            cpu("pods", boot, now, all),
                            memory(all, statsProvider.podMemory()),
                            null,
                            null))
                    .toList();
            Directories.Size used = new Directories.Size(nodeDisk.used(), nodeDisk.inodes() - nodeDisk.inodesFree());
            return new Summary.NodeStats(
                    nodeName,
                    system,
                    booted,
                    cpu("node", boot, now, usage),
                    memory(usage, statsProvider.capacity().total().get(ResourceList.MEMORY)),
                    network(NetworkTraffic.ofTheMachine()),
                    filesystem(nodeDisk, used),
                    new Summary.RuntimeDisks(imageFs, imageFs),
                    new Summary.Rlimit(now.toString(), Machine.mostTasks(), Machine.tasks()));
        }

        Summary.PodStats pod(PodReport report, List<MeasuredVolume> measured) throws IOException {
            NodePod pod = report.pod();
            PodStorage storage = withStorage
                    ? PodStorage.measure(pod, report.state(), statsProvider.folders(), containers)
                    : PodStorage.NONE;
            CgroupUsage usage = statsProvider.usageOf(pod, report.state(), containers);
            Sandbox sandbox = report.state().readySandbox().orElseThrow();
            Instant started = sandbox.created();
            return new Summary.PodStats(
                    new Summary.Reference(pod.name(), pod.namespace(), pod.uid()),
                    Times.stamp(started),
                    pod.containers().stream()
                            .flatMap(each -> container(each, report.state(), storage).stream())
                            .toList(),
                    cpu(pod.uid(), started, now, usage),
                    memory(usage, Resources.of(pod).limits().get(ResourceList.MEMORY)),
                    network(
                            withStorage
                                    ? NetworkTraffic.ofSandbox(Optional.ofNullable(statsProvider
                                            .cgroups()
                                            .groupOf(pod)
                                            .containers()
                                            .get(sandbox.id())))
                                    : List.of()),
                    Stream.concat(
                                    storage.emptyDirs().entrySet().stream()
                                            .map(volume -> new Summary.VolumeStats(
                                                    volume.getKey(), null, filesystem(nodeDisk, volume.getValue()))),
                                    measured.stream().map(volume -> VolumeMetrics.summarise(volume, pod.namespace())))
                            .toList(),
                    filesystem(nodeDisk, storage.total()),
                    new Summary.Processes(usage.tasks()));
        }

        /** Empty unless the container is running, and the runtime has measured it. */
        private Optional<Summary.ContainerStats> container(
                PodContainer podContainer, PodState state, PodStorage storage) {
            String name = podContainer.name();
            ContainerAttempt attempt = state.running(name).orElse(null);
            Cri.ContainerStats stats = attempt == null ? null : containers.get(attempt.id());
            if (attempt == null || stats == null || !stats.hasCpu()) {
                return Optional.empty();
            }
            CgroupUsage usage = StatsProvider.usageOf(stats);
            Instant measured = Instant.ofEpochSecond(0, stats.getCpu().getTimestamp());
            return Optional.of(new Summary.ContainerStats(
                    name,
                    Times.stamp(attempt.started()),
                    cpu(attempt.id(), attempt.started(), measured, usage),
                    memory(usage, podContainer.resources().limits().get(ResourceList.MEMORY)),
                    filesystem(imageDisk, storage.layers().getOrDefault(name, Directories.Size.NOTHING)),
                    filesystem(nodeDisk, storage.logs().getOrDefault(name, Directories.Size.NOTHING))));
        }

        private Summary.@Nullable Network network(List<NetworkTraffic> traffic) {
            List<Summary.Interface> all = traffic.stream()
                    .map(each -> new Summary.Interface(
                            each.name(),
                            each.received().bytes(),
                            each.received().errors(),
                            each.sent().bytes(),
                            each.sent().errors()))
                    .toList();
            return all.isEmpty()
                    ? null
                    : new Summary.Network(
                            now.toString(),
                            all.stream()
                                    .filter(each -> each.name().equals("eth0"))
                                    .findFirst()
                                    .orElse(null),
                            all);
        }

        private Summary.Cpu cpu(String key, Instant started, Instant time, CgroupUsage usage) {
            return rates.of(key, started, time, usage.cpuNanos());
        }

        private Summary.Memory memory(CgroupUsage usage, long limit) {
            Long available = limit > 0 ? Long.valueOf(Math.max(0, limit - usage.workingSet())) : null;
            return new Summary.Memory(
                    now.toString(),
                    available,
                    usage.memory(),
                    usage.workingSet(),
                    usage.rss(),
                    usage.pageFaults(),
                    usage.majorPageFaults());
        }

        private Summary.Filesystem filesystem(FilesystemStats disk, Directories.Size used) {
            return new Summary.Filesystem(
                    now.toString(),
                    disk.available(),
                    disk.capacity(),
                    used.bytes(),
                    disk.inodesFree(),
                    disk.inodes(),
                    used.inodes());
        }
    }
}
