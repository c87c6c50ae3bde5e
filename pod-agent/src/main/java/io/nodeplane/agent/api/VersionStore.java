package io.nodeplane.agent.api;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import io.nodeplane.agent.spec.Json;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An informer's cache of only what a relist needs. fabric8's reduced store converts each whole object to a map first. */
final class VersionStore<T extends HasMetadata> implements ItemStore<T> {
    private record Version(@Nullable String namespace, String name, String version) {}

    private final Map<String, Version> versions = new ConcurrentHashMap<>();
    private final Class<T> type;

    VersionStore(Class<T> type) {
        this.type = type;
    }

    @Override
    public String getKey(T object) {
        return Cache.metaNamespaceKeyFunc(object);
    }

    @Override
    public @Nullable T put(String key, T object) {
        ObjectMeta metadata = object.getMetadata();
        return stub(versions.put(
                key, new Version(metadata.getNamespace(), metadata.getName(), metadata.getResourceVersion())));
    }

    @Override
    public @Nullable T remove(String key) {
        return stub(versions.remove(key));
    }

    @Override
    public @Nullable T get(String key) {
        return stub(versions.get(key));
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

    @Override
    public boolean isFullState() {
        return false;
    }

    private @Nullable T stub(@Nullable Version known) {
        if (known == null) {
            return null;
        }
        T stub = Json.copy(Map.of(), type);
        stub.setMetadata(new ObjectMeta());
        stub.getMetadata().setNamespace(known.namespace());
        stub.getMetadata().setName(known.name());
        stub.getMetadata().setResourceVersion(known.version());
        return stub;
    }
}
