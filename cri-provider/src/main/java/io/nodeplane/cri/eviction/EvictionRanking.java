package io.nodeplane.cri.eviction;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingLong;

import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.config.EvictionSignal;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.cri.stats.PodStorage;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;

/** Decides which pod to evict. A static or critical pod is never chosen. */
final class EvictionRanking {
    /** A pod, and its usage of the scarce resource. */
    record Candidate(NodePod pod, long usage) {}

    private EvictionRanking() {}

    /** Pods over their request come first, then pods of lower priority, then those furthest over their request. */
    static Optional<Candidate> first(List<Candidate> candidates, EvictionSignal signal) {
        ToLongFunction<Candidate> excess =
                each -> each.usage() - Resources.of(each.pod()).requests().get(signal.resource());
        boolean requestable = signal.resource().equals(ResourceList.MEMORY)
                || signal.resource().equals(ResourceList.STORAGE);
        return candidates.stream()
                .filter(each -> !each.pod().isCritical())
                .min(comparing((Candidate each) -> requestable && excess.applyAsLong(each) <= 0)
                        .thenComparingInt(each -> each.pod().priority())
                        .thenComparing(comparingLong(excess).reversed()));
    }

    static boolean hasStorageLimit(NodePod pod) {
        return !pod.isCritical()
                && (Resources.of(pod).limits().get(ResourceList.STORAGE) > 0
                        || pod.spec().getVolumes().stream().anyMatch(volume -> sizeLimit(volume) > 0));
    }

    /** Says which of its own limits the pod is over, if any. */
    static Optional<String> overItsLimit(NodePod pod, PodStorage storage) {
        for (Volume volume : pod.spec().getVolumes()) {
            Directories.Size used = storage.emptyDirs().getOrDefault(volume.getName(), Directories.Size.NOTHING);
            if (sizeLimit(volume) > 0 && used.bytes() > sizeLimit(volume)) {
                return Optional.of("Usage of EmptyDir volume \"" + volume.getName() + "\" exceeds the limit \""
                        + volume.getEmptyDir().getSizeLimit() + "\". ");
            }
        }
        long limit = Resources.of(pod).limits().get(ResourceList.STORAGE);
        if (limit > 0 && storage.total().bytes() > limit) {
            return Optional.of("Pod ephemeral local storage usage exceeds the total limit of containers "
                    + ResourceList.quantityOf(ResourceList.STORAGE, limit) + ". ");
        }
        for (PodContainer podContainer : pod.containers()) {
            long own = podContainer.resources().limits().get(ResourceList.STORAGE);
            if (own > 0 && storage.of(podContainer.name()).bytes() > own) {
                return Optional.of("Container " + podContainer.name() + " exceeded its local ephemeral storage limit \""
                        + ResourceList.quantityOf(ResourceList.STORAGE, own) + "\". ");
            }
        }
        return Optional.empty();
    }

    private static long sizeLimit(Volume volume) {
        return volume.getEmptyDir() == null || volume.getEmptyDir().getSizeLimit() == null
                ? 0
                : ResourceList.amountOf(
                        ResourceList.STORAGE, volume.getEmptyDir().getSizeLimit());
    }
}
