package io.nodeplane.agent.stats;

import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.cri.PodState;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.proto.Cri;
import io.nodeplane.agent.spec.Member;
import io.nodeplane.agent.spec.NodePod;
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
        Map<String, Trees.Size> emptyDirs,
        Map<String, Trees.Size> logs,
        Map<String, Trees.Size> layers,
        Trees.Size others) {
    static final PodStorage NONE = new PodStorage(Map.of(), Map.of(), Map.of(), Trees.Size.NOTHING);
    /** The runtime's figures are by container ID. */
    public static PodStorage measure(
            NodePod pod, PodState state, PodFolders folders, Map<String, Cri.ContainerStats> runtime)
            throws IOException {
        PodStorage storage = new PodStorage(
                new TreeMap<>(),
                new TreeMap<>(),
                new TreeMap<>(),
                Trees.measure(folders.hostsFile(pod.uid())).plus(Trees.measure(folders.messageFiles(pod.uid()))));
        for (Volume volume : pod.spec().getVolumes()) {
            if (volume.getEmptyDir() != null
                    && !"Memory".equals(volume.getEmptyDir().getMedium())) {
                storage.emptyDirs.put(volume.getName(), Trees.measure(folders.emptyDir(pod.uid(), volume.getName())));
            }
        }
        for (Member member : pod.members()) {
            storage.logs.put(member.name(), Trees.measure(folders.logs(pod).resolve(member.name())));
            state.latest(member.name())
                    .map(run -> runtime.get(run.id()))
                    .map(Cri.ContainerStats::getWritableLayer)
                    .ifPresent(layer -> storage.layers.put(
                            member.name(),
                            new Trees.Size(
                                    layer.getUsedBytes().getValue(),
                                    layer.getInodesUsed().getValue())));
        }
        return storage;
    }

    public Trees.Size onNodeDisk() {
        return sum(emptyDirs).plus(sum(logs)).plus(others);
    }

    public Trees.Size onImageDisk() {
        return sum(layers);
    }

    public Trees.Size total() {
        return onNodeDisk().plus(onImageDisk());
    }

    public Trees.Size of(String container) {
        return logs.getOrDefault(container, Trees.Size.NOTHING)
                .plus(layers.getOrDefault(container, Trees.Size.NOTHING));
    }

    private static Trees.Size sum(Map<String, Trees.Size> sizes) {
        return sizes.values().stream().reduce(Trees.Size.NOTHING, Trees.Size::plus);
    }
}
