package io.nodeplane.cri.allocation;

import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What each container holds. Not thread-safe. */
public final class Assignments<T> {
    private final Map<String, Map<String, T>> byPod = new TreeMap<>();

    public Optional<T> of(String podUid, String container) {
        return Optional.ofNullable(byPod.getOrDefault(podUid, Map.of()).get(container));
    }

    public void put(String podUid, String container, T held) {
        byPod.computeIfAbsent(podUid, _ -> new TreeMap<>()).put(container, held);
    }

    /** Returns whether the pod held anything. */
    public boolean remove(String podUid) {
        return byPod.remove(podUid) != null;
    }

    public Set<String> podUids() {
        return Set.copyOf(byPod.keySet());
    }

    public Stream<T> all() {
        return byPod.values().stream().flatMap(containers -> containers.values().stream());
    }

    /** What the pod's containers of one kind hold. That of a plain init container may be given to a later one too. */
    public Stream<T> of(NodePod pod, Predicate<PodContainer> kind) {
        return pod.regularContainers().filter(kind).flatMap(container -> of(pod.uid(), container.name()).stream());
    }

    /** By pod UID and container name, as the checkpoints have it. */
    public <V> Map<String, Map<String, V>> asTree(Function<T, V> convert) {
        Map<String, Map<String, V>> tree = new TreeMap<>();
        byPod.forEach((uid, containers) -> containers.forEach(
                (name, held) -> tree.computeIfAbsent(uid, _ -> new TreeMap<>()).put(name, convert.apply(held))));
        return tree;
    }
}
