package io.nodeplane.informer;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An informer's cache that keeps only what a relist needs: each object's key and resource version. fabric8's reduced
 * store would convert each whole object to a map first.
 */
final class VersionStore<T extends HasMetadata> implements ItemStore<T> {
    private final ConcurrentMap<String, String> versions = new ConcurrentHashMap<>();
    private final Supplier<T> blank;

    VersionStore(Supplier<T> blank) {
        this.blank = blank;
    }

    @Override
    public String getKey(T object) {
        return Cache.metaNamespaceKeyFunc(object);
    }

    @Override
    public @Nullable T put(String key, T object) {
        return stub(
                key, versions.put(key, requireNonNullElse(object.getMetadata().getResourceVersion(), "")));
    }

    @Override
    public @Nullable T remove(String key) {
        return stub(key, versions.remove(key));
    }

    @Override
    public @Nullable T get(String key) {
        return stub(key, versions.get(key));
    }

    @Override
    public Stream<String> keySet() {
        return versions.keySet().stream();
    }

    @Override
    public Stream<T> values() {
        return keySet().flatMap(key -> Stream.ofNullable(get(key)));
    }

    @Override
    public int size() {
        return versions.size();
    }

    /** Makes the informer deliver each page as it arrives, rather than replay this store after the last one. */
    @Override
    public boolean isFullState() {
        return false;
    }

    private @Nullable T stub(String key, @Nullable String version) {
        if (version == null) {
            return null;
        }
        T stub = blank.get();
        ObjectMeta metadata = new ObjectMeta();
        int slash = key.indexOf('/');
        metadata.setNamespace(slash < 0 ? null : key.substring(0, slash));
        metadata.setName(key.substring(slash + 1));
        metadata.setResourceVersion(version);
        stub.setMetadata(metadata);
        return stub;
    }
}
