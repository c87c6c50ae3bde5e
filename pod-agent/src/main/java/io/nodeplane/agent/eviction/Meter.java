package io.nodeplane.agent.eviction;

import io.nodeplane.agent.cgroup.Usage;
import io.nodeplane.agent.config.Signal;
import io.nodeplane.agent.host.Disk;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.pod.PodReport;
import io.nodeplane.agent.proto.Cri;
import io.nodeplane.agent.resource.Amounts;
import io.nodeplane.agent.stats.Gauges;
import io.nodeplane.agent.stats.PodStorage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;

/**
 * Measures the node and its pods in the terms of the signals.
 *
 * <p>A node that needs an eviction may well have a runtime that is stuck. The cgroups and the disks still tell.
 */
final class Meter {

    private final Gauges gauges;
    private Optional<Path> imageFolder = Optional.empty();

    Meter(Gauges gauges) {
        this.gauges = gauges;
    }

    Map<Signal, Shortages.Level> levels() throws IOException, InterruptedException {
        Map<Signal, Shortages.Level> levels = new EnumMap<>(Signal.class);
        levels.put(
                Signal.MEMORY,
                leftOf(
                        gauges.capacity().total().get(Amounts.MEMORY),
                        gauges.cgroups().usageOfNode().workingSet()));
        gauges.cgroups()
                .usageOfAllPods()
                .ifPresent(usage -> levels.put(Signal.POD_MEMORY, leftOf(gauges.podMemory(), usage.workingSet())));
        levels.put(Signal.PIDS, leftOf(Machine.mostTasks(), Machine.tasks()));

        Disk node = gauges.nodeDisk();
        Disk image = imageDisk();
        levels.put(Signal.NODE_DISK, new Shortages.Level(node.available(), node.capacity()));
        levels.put(Signal.NODE_INODES, new Shortages.Level(node.inodesFree(), node.inodes()));
        levels.put(Signal.IMAGE_DISK, new Shortages.Level(image.available(), image.capacity()));
        levels.put(Signal.IMAGE_INODES, new Shortages.Level(image.inodesFree(), image.inodes()));
        return levels;
    }

    /** By container ID. Empty if the runtime does not answer. */
    Map<String, Cri.ContainerStats> containers() throws InterruptedException {
        try {
            return gauges.runtime().stats();
        } catch (IOException _) {
            return Map.of();
        }
    }

    /** How much the pod takes of what the signal counts. */
    long usage(Signal signal, PodReport pod, Map<String, Cri.ContainerStats> containers)
            throws IOException, InterruptedException {
        if (signal.pressure() != Signal.Pressure.DISK) {
            Usage usage = gauges.usageOf(pod.pod(), pod.state(), containers);
            return signal == Signal.PIDS ? usage.tasks() : usage.workingSet();
        }
        PodStorage storage = storage(pod, containers);
        Trees.Size size =
                isOneDisk() ? storage.total() : isOfImageDisk(signal) ? storage.onImageDisk() : storage.onNodeDisk();
        return signal.resource().equals(Amounts.STORAGE) ? size.bytes() : size.inodes();
    }

    PodStorage storage(PodReport pod, Map<String, Cri.ContainerStats> containers) throws IOException {
        return PodStorage.measure(pod.pod(), pod.state(), gauges.folders(), containers);
    }

    /** Whether the images are on the disk that the signal is about. */
    boolean countsImages(Signal signal) throws IOException, InterruptedException {
        return isOfImageDisk(signal) || isOneDisk();
    }

    private boolean isOneDisk() throws IOException, InterruptedException {
        return gauges.nodeDisk().id() == imageDisk().id();
    }

    private Disk imageDisk() throws IOException, InterruptedException {
        if (imageFolder.isEmpty()) {
            imageFolder = Optional.of(gauges.images().folder());
        }
        return Disk.of(imageFolder.get());
    }

    private static boolean isOfImageDisk(Signal signal) {
        return signal == Signal.IMAGE_DISK || signal == Signal.IMAGE_INODES;
    }

    private static Shortages.Level leftOf(long capacity, long used) {
        return new Shortages.Level(capacity - used, capacity);
    }
}
