package io.nodeplane.agent.eviction;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingLong;

import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.config.Signal;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.resource.Amounts;
import io.nodeplane.agent.spec.Member;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.agent.stats.PodStorage;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;

/** Decides which pod must go. A static or critical pod never does. */
final class Victims {
    /** A pod, and how much it uses of what is short. */
    record Candidate(NodePod pod, long usage) {}

    private Victims() {}

    /** Those over their request come first, then those of lower priority, then those that are furthest over. */
    static Optional<Candidate> first(List<Candidate> candidates, Signal signal) {
        ToLongFunction<Candidate> excess =
                each -> each.usage() - Resources.of(each.pod()).requests().get(signal.resource());
        boolean requestable =
                signal.resource().equals(Amounts.MEMORY) || signal.resource().equals(Amounts.STORAGE);
        return candidates.stream()
                .filter(each -> !each.pod().isCritical())
                .min(comparing((Candidate each) -> requestable && excess.applyAsLong(each) <= 0)
                        .thenComparingInt(each -> each.pod().priority())
                        .thenComparing(comparingLong(excess).reversed()));
    }

    static boolean hasStorageLimit(NodePod pod) {
        return !pod.isCritical()
                && (Resources.of(pod).limits().get(Amounts.STORAGE) > 0
                        || pod.spec().getVolumes().stream().anyMatch(volume -> sizeLimit(volume) > 0));
    }

    /** Says which of its own limits the pod is over, if any. */
    static Optional<String> overItsLimit(NodePod pod, PodStorage storage) {
        for (Volume volume : pod.spec().getVolumes()) {
            if (sizeLimit(volume) > 0
                    && storage.emptyDirs()
                                    .getOrDefault(volume.getName(), Trees.Size.NOTHING)
                                    .bytes()
                            > sizeLimit(volume)) {
                return Optional.of("Usage of EmptyDir volume \"" + volume.getName() + "\" exceeds the limit \""
                        + volume.getEmptyDir().getSizeLimit() + "\". ");
            }
        }
        long limit = Resources.of(pod).limits().get(Amounts.STORAGE);
        if (limit > 0 && storage.total().bytes() > limit) {
            return Optional.of("Pod ephemeral local storage usage exceeds the total limit of containers "
                    + Amounts.quantityOf(Amounts.STORAGE, limit) + ". ");
        }
        for (Member member : pod.members()) {
            long own = member.resources().limits().get(Amounts.STORAGE);
            if (own > 0 && storage.of(member.name()).bytes() > own) {
                return Optional.of("Container " + member.name() + " exceeded its local ephemeral storage limit \""
                        + Amounts.quantityOf(Amounts.STORAGE, own) + "\". ");
            }
        }
        return Optional.empty();
    }

    private static long sizeLimit(Volume volume) {
        return volume.getEmptyDir() == null || volume.getEmptyDir().getSizeLimit() == null
                ? 0
                : Amounts.amountOf(Amounts.STORAGE, volume.getEmptyDir().getSizeLimit());
    }
}
