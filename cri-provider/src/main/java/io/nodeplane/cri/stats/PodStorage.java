package io.nodeplane.cri.stats;

import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.PodState;
import java.io.IOException;
import java.util.Map;
import java.util.TreeMap;

/**
 * What one pod takes of the node's disks.
 *
 * @param emptyDirs by volume, without those in memory
 * @param logs by container, and likewise {@code layers}
 * @param others the hosts file and the termination messages, which the pod can write too
 */
public record PodStorage(
        Map<String, Directories.Size> emptyDirs,
        Map<String, Directories.Size> logs,
        Map<String, Directories.Size> layers,
        Directories.Size others) {
    static final PodStorage NONE = new PodStorage(Map.of(), Map.of(), Map.of(), Directories.Size.NOTHING);
    /** The runtime's stats are keyed by container ID. */
    public static PodStorage measure(
            NodePod pod, PodState state, PodFolders folders, Map<String, Cri.ContainerStats> runtime)
            throws IOException {
        Directories.Size others = Directories.measure(folders.hostsFile(pod.uid()))
                .plus(Directories.measure(folders.messageFiles(pod.uid())));
        PodStorage storage = new PodStorage(new TreeMap<>(), new TreeMap<>(), new TreeMap<>(), others);
        for (Volume volume : pod.spec().getVolumes()) {
            if (volume.getEmptyDir() != null
                    && !"Memory".equals(volume.getEmptyDir().getMedium())) {
                storage.emptyDirs.put(
                        volume.getName(), Directories.measure(folders.emptyDir(pod.uid(), volume.getName())));
            }
        }
        for (PodContainer podContainer : pod.containers()) {
            storage.logs.put(
                    podContainer.name(), Directories.measure(folders.logs(pod).resolve(podContainer.name())));
            state.latest(podContainer.name())
                    .map(attempt -> runtime.get(attempt.id()))
                    .map(Cri.ContainerStats::getWritableLayer)
                    .ifPresent(layer -> storage.layers.put(podContainer.name(), sizeOf(layer)));
        }
        return storage;
    }

    public Directories.Size onNodeDisk() {
        return sum(emptyDirs).plus(sum(logs)).plus(others);
    }

    public Directories.Size onImageDisk() {
        return sum(layers);
    }

    public Directories.Size total() {
        return onNodeDisk().plus(onImageDisk());
    }

    public Directories.Size of(String container) {
        return logs.getOrDefault(container, Directories.Size.NOTHING)
                .plus(layers.getOrDefault(container, Directories.Size.NOTHING));
    }

    static Directories.Size sizeOf(Cri.FilesystemUsage usage) {
        return new Directories.Size(
                usage.getUsedBytes().getValue(), usage.getInodesUsed().getValue());
    }

    private static Directories.Size sum(Map<String, Directories.Size> sizes) {
        return sizes.values().stream().reduce(Directories.Size.NOTHING, Directories.Size::plus);
    }
}
