package io.nodeplane.kube.informer;

import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An informer's cache that keeps only what a new list is compared with: each object's key and resource version. */
final class VersionStore<V> implements ItemStore<Item<V>> {
    private final ConcurrentMap<String, String> versions = new ConcurrentHashMap<>();

    boolean holds(Item<V> item) {
        return item.version().equals(versions.get(getKey(item)));
    }

    @Override
    public String getKey(Item<V> item) {
        return item.key().toString();
    }

    @Override
    public @Nullable Item<V> put(String key, Item<V> item) {
        return itemOf(key, versions.put(key, item.version()));
    }

    @Override
    public @Nullable Item<V> remove(String key) {
        return itemOf(key, versions.remove(key));
    }

    @Override
    public @Nullable Item<V> get(String key) {
        return itemOf(key, versions.get(key));
    }

    @Override
    public Stream<String> keySet() {
        return versions.keySet().stream();
    }

    @Override
    public Stream<Item<V>> values() {
        return keySet().flatMap(key -> Stream.ofNullable(get(key)));
    }

    @Override
    public int size() {
        return versions.size();
    }

    /** Makes the informer deliver the listed items themselves. It would otherwise replay this store. */
    @Override
    public boolean isFullState() {
        return false;
    }

    private @Nullable Item<V> itemOf(String key, @Nullable String version) {
        int slash = key.indexOf('/');
        return version == null
                ? null
                : new Item<>(
                        new ObjectKey(key.substring(0, Math.max(0, slash)), key.substring(slash + 1)),
                        version,
                        Optional.empty());
    }
}
