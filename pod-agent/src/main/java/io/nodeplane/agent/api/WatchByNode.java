package io.nodeplane.agent.api;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.informer.Codec;
import io.nodeplane.kube.informer.Informer;
import io.nodeplane.kube.informer.ObjectKey;
import io.nodeplane.kube.informer.Resource;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** One watch for all the Nodes of this process, whose objects are kept apart by the Node that they belong to. */
public final class WatchByNode<V> {
    private record Placed<V>(String node, V value) {}

    private final Map<String, Map<ObjectKey, V>> byNode;
    private final Map<ObjectKey, String> nodeOf = new HashMap<>();
    private final Informer<Optional<Placed<V>>> informer;
    private final Consumer<String> onChange;
    private volatile boolean listed;

    /**
     * The API can select only one Node, so with several every object is received, and those of other Nodes are dropped
     * unread.
     *
     * @param field the field that names an object's Node, such as {@code spec.nodeName}
     * @param onChange gets the Node's name, and must not block
     */
    public WatchByNode(
            ApiClient api,
            Resource resource,
            String field,
            List<String> nodes,
            Codec<V> codec,
            Consumer<String> onChange) {
        this.onChange = onChange;
        this.byNode = nodes.stream().collect(toMap(node -> node, _ -> new ConcurrentHashMap<>()));
        String pointer = "/" + field.replace('.', '/');
        Codec<Optional<Placed<V>>> ofOurNodes = object -> {
            String node = object.at(pointer).asString("");
            return byNode.containsKey(node)
                    ? Optional.of(new Placed<>(node, codec.fromJson(object)))
                    : Optional.empty();
        };
        this.informer = new Informer<>(
                api,
                nodes.size() == 1 ? resource.withField(field, nodes.getFirst()) : resource,
                ofOurNodes,
                new Sorter());
    }

    public void start() {
        informer.start();
    }

    /** Whether a whole list has been delivered. Until then, a missing object means nothing. */
    public boolean isListed() {
        return listed;
    }

    public Collection<V> of(String node) {
        return objectsOf(node).values();
    }

    private Map<ObjectKey, V> objectsOf(String node) {
        return requireNonNull(byNode.get(node));
    }

    private final class Sorter implements Informer.Handler<Optional<Placed<V>>> {
        @Override
        public void updated(ObjectKey key, Optional<Placed<V>> object) {
            // A name can have passed to an object on another Node while the watch was down.
            if (!object.map(Placed::node).equals(Optional.ofNullable(nodeOf.get(key)))) {
                deleted(key);
            }
            object.ifPresent(placed -> {
                nodeOf.put(key, placed.node());
                objectsOf(placed.node()).put(key, placed.value());
                onChange.accept(placed.node());
            });
        }

        @Override
        public void deleted(ObjectKey key) {
            String node = nodeOf.remove(key);
            if (node != null) {
                objectsOf(node).remove(key);
                onChange.accept(node);
            }
        }

        @Override
        public void listed() {
            listed = true;
            byNode.keySet().forEach(onChange);
        }
    }
}
