package io.nodeplane.agent.pod;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.provider.PodProvider;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/** The pods that the provider holds and no driver looks after: those of an earlier process, and orphans. */
final class ProviderInventory {
    private static final Duration PERIOD = Duration.ofMinutes(1);

    /** A listed pod. Its name and origin are empty if the provider does not know them. */
    private record Entry(NodePod pod, String origin) {}

    private final PodProvider provider;
    private final BooleanSupplier mayAsk;
    private final Set<String> attended;
    private final Runnable onListed;
    private final Loop loop = new Loop("list the provider's pods", this::list);
    private volatile Optional<Map<String, Entry>> entries = Optional.empty();

    /** The set is a live view of the UIDs that have a driver. The listener must not block. */
    ProviderInventory(PodProvider provider, BooleanSupplier mayAsk, Set<String> attended, Runnable onListed) {
        this.provider = provider;
        this.mayAsk = mayAsk;
        this.attended = attended;
        this.onListed = onListed;
    }

    void start() {
        loop.start();
    }

    void wake() {
        loop.wake();
    }

    boolean isListed() {
        return entries.isPresent();
    }

    /** The namespace and name of the pod that has this UID, if the provider has said. */
    Optional<String> holderOf(String uid) {
        return entries.map(all -> all.get(uid))
                .map(Entry::pod)
                .filter(pod -> !pod.name().isEmpty())
                .map(NodePod::toString);
    }

    /** A driver looks after the pod from now on. Returns whether it was listed. */
    boolean claim(String uid) {
        return entries.map(all -> all.remove(uid)).isPresent();
    }

    /** The pods that this static pod's manifest made before an edit, or under a kubelet. They must stop before it starts. */
    List<NodePod> earlierVersionsOf(NodePod pod) {
        return matching(entry -> entry.origin().equals(pod.origin().toString())
                && entry.pod().toString().equals(pod.toString())
                && !entry.pod().uid().equals(pod.uid()));
    }

    /** Unless every manifest has been readable, a pod that came from a file may belong to one that is broken now. */
    List<NodePod> orphans(Set<String> wanted, boolean sourcesAreWhole) {
        return matching(entry -> !wanted.contains(entry.pod().uid())
                && (sourcesAreWhole || !entry.origin().equals(Origin.FILE.toString())));
    }

    private List<NodePod> matching(Predicate<Entry> test) {
        return entries.stream()
                .flatMap(all -> all.values().stream())
                .filter(test)
                .map(Entry::pod)
                .toList();
    }

    private Duration list() throws IOException, InterruptedException {
        if (!mayAsk.getAsBoolean()) {
            return Loop.WHEN_WOKEN;
        }
        Set<String> known = Set.copyOf(attended);
        Map<String, Entry> found = new ConcurrentHashMap<>();
        for (ObjectMeta listed : provider.list()) {
            String uid = listed.getUid();
            if (!known.contains(uid) && !attended.contains(uid)) {
                NodePod pod = NodePod.orphan(
                        uid, requireNonNullElse(listed.getNamespace(), ""), requireNonNullElse(listed.getName(), ""));
                found.put(uid, new Entry(pod, listed.getAnnotations().getOrDefault(Origin.ANNOTATION, "")));
            }
        }
        entries = Optional.of(found);
        onListed.run();
        return PERIOD;
    }
}
