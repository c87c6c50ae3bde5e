package io.nodeplane.cri.eviction;

import io.nodeplane.agent.config.EvictionSignal;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.FilesystemStats;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.cri.cgroup.CgroupUsage;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.stats.PodStorage;
import io.nodeplane.cri.stats.StatsProvider;
import io.nodeplane.cri.worker.PodReport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;

/**
 * Measures the node and its pods for each eviction signal.
 *
 * <p>A node that needs an eviction may well have a runtime that is stuck. The cgroups and the disks can still be
 * measured.
 */
final class SignalObserver {

    private final StatsProvider statsProvider;
    private Optional<Path> imageFolder = Optional.empty();

    SignalObserver(StatsProvider statsProvider) {
        this.statsProvider = statsProvider;
    }

    Map<EvictionSignal, ThresholdTracker.Level> levels() throws IOException, InterruptedException {
        Map<EvictionSignal, ThresholdTracker.Level> levels = new EnumMap<>(EvictionSignal.class);
        Cgroups cgroups = statsProvider.cgroups();
        long memory = statsProvider.capacity().total().get(ResourceList.MEMORY);
        levels.put(
                EvictionSignal.MEMORY,
                leftOf(memory, statsProvider.usageOfNode().workingSet()));
        cgroups.usageOfAllPods()
                .map(usage -> leftOf(statsProvider.podMemory(), usage.workingSet()))
                .ifPresent(level -> levels.put(EvictionSignal.POD_MEMORY, level));
        levels.put(EvictionSignal.PIDS, leftOf(Machine.mostTasks(), Machine.tasks()));

        FilesystemStats node = statsProvider.nodeDisk();
        FilesystemStats image = imageDisk();
        levels.put(EvictionSignal.NODE_DISK, new ThresholdTracker.Level(node.available(), node.capacity()));
        levels.put(EvictionSignal.NODE_INODES, new ThresholdTracker.Level(node.inodesFree(), node.inodes()));
        levels.put(EvictionSignal.IMAGE_DISK, new ThresholdTracker.Level(image.available(), image.capacity()));
        levels.put(EvictionSignal.IMAGE_INODES, new ThresholdTracker.Level(image.inodesFree(), image.inodes()));
        return levels;
    }

    /** The containers' stats by container ID. Empty if the runtime does not answer. */
    Map<String, Cri.ContainerStats> containers() throws InterruptedException {
        try {
            return statsProvider.runtime().stats();
        } catch (IOException _) {
            return Map.of();
        }
    }

    /** The pod's usage of the resource that the signal measures. */
    long usage(EvictionSignal signal, PodReport pod, Map<String, Cri.ContainerStats> containers)
            throws IOException, InterruptedException {
        if (signal.pressure() != EvictionSignal.Pressure.DISK) {
            CgroupUsage usage = statsProvider.usageOf(pod.pod(), pod.state(), containers);
            return signal == EvictionSignal.PIDS ? usage.tasks() : usage.workingSet();
        }
        PodStorage storage = storage(pod, containers);
        Directories.Size size =
                isOneDisk() ? storage.total() : isOfImageDisk(signal) ? storage.onImageDisk() : storage.onNodeDisk();
        return signal.resource().equals(ResourceList.STORAGE) ? size.bytes() : size.inodes();
    }

    PodStorage storage(PodReport pod, Map<String, Cri.ContainerStats> containers) throws IOException {
        return PodStorage.measure(pod.pod(), pod.state(), statsProvider.folders(), containers);
    }

    /** Whether the images are on the disk that the signal is about. */
    boolean countsImages(EvictionSignal signal) throws IOException, InterruptedException {
        return isOfImageDisk(signal) || isOneDisk();
    }

    private boolean isOneDisk() throws IOException, InterruptedException {
        return statsProvider.nodeDisk().id() == imageDisk().id();
    }

    private FilesystemStats imageDisk() throws IOException, InterruptedException {
        if (imageFolder.isEmpty()) {
            imageFolder = Optional.of(statsProvider.images().folder());
        }
        return FilesystemStats.of(imageFolder.get());
    }

    private static boolean isOfImageDisk(EvictionSignal signal) {
        return signal == EvictionSignal.IMAGE_DISK || signal == EvictionSignal.IMAGE_INODES;
    }

    private static ThresholdTracker.Level leftOf(long capacity, long used) {
        return new ThresholdTracker.Level(capacity - used, capacity);
    }
}
