package io.nodeplane.agent.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.informer.Codec;
import io.nodeplane.kube.informer.ObjectCache;
import io.nodeplane.kube.informer.Resource;
import java.io.IOException;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;

/** One watch for each ConfigMap or Secret that a pod has asked for, as a node may read them only one by one. */
public final class ConfigDataWatches {
    private static final Duration FIRST_LIST = Duration.ofSeconds(5);

    /** A node may read a pod's objects only a moment after the pod is bound, so the first refusals are normal. */
    private static final Duration FIRST_RETRY = Duration.ofMillis(150);

    private record Key(ConfigData.Kind kind, String namespace, String name) {}

    private record Shared(ObjectCache<ConfigData.Data> watch, Set<Subscription> users) {}

    private final Optional<ApiClient> api;
    private final Map<Key, Shared> watches = new HashMap<>();

    public ConfigDataWatches(Optional<ApiClient> api) {
        this.api = api;
    }

    /** The listener hears of every change to an object that was asked for, and must not block. */
    public Subscription subscribe(String namespace, Runnable listener) {
        return new Subscription(namespace, listener);
    }

    /** One pod's view. Closing it ends the watches that no other pod uses. */
    public final class Subscription implements ConfigData, AutoCloseable {
        private final String namespace;
        private final Runnable listener;

        private Subscription(String namespace, Runnable listener) {
            this.namespace = namespace;
            this.listener = listener;
        }

        @Override
        public Optional<ConfigData.Data> find(ConfigData.Kind kind, String name)
                throws IOException, InterruptedException {
            ObjectCache<ConfigData.Data> watch = join(new Key(kind, namespace, name), this);
            try {
                watch.awaitListed(FIRST_LIST);
            } catch (IOException e) {
                throw new IOException("cannot read " + kind + " \"" + name + "\": " + e.getMessage(), e);
            }
            return watch.values().stream().findFirst();
        }

        @Override
        public void close() {
            leave(this);
        }
    }

    private synchronized ObjectCache<ConfigData.Data> join(Key key, Subscription user) throws IOException {
        ApiClient server = api.orElseThrow(
                () -> new IOException("there is no API server to read " + key.kind() + " \"" + key.name() + "\" from"));
        Shared shared = watches.computeIfAbsent(key, _ -> open(server, key));
        shared.users().add(user);
        return shared.watch();
    }

    private synchronized void leave(Subscription user) {
        watches.values().removeIf(shared -> {
            boolean wasLast = shared.users().remove(user) && shared.users().isEmpty();
            if (wasLast) {
                shared.watch().close();
            }
            return wasLast;
        });
    }

    private static Shared open(ApiClient api, Key key) {
        Set<Subscription> users = ConcurrentHashMap.newKeySet();
        Runnable tell = () -> users.forEach(user -> user.listener.run());
        Codec<ConfigData.Data> codec = switch (key.kind()) {
            case CONFIG_MAP -> Requests.codec(ConfigMap.class, ConfigDataWatches::contentOf);
            case SECRET -> Requests.codec(Secret.class, ConfigDataWatches::contentOf);
        };
        Resource resource = Resource.at(ApiClient.path(
                        "/api/v1/namespaces/%s/%ss", key.namespace(), key.kind().toString()))
                .withField("metadata.name", key.name())
                .withFirstRetry(FIRST_RETRY);
        ObjectCache<ConfigData.Data> watch = new ObjectCache<>(api, resource, codec, tell);
        watch.start();
        return new Shared(watch, users);
    }

    private static ConfigData.Data contentOf(ConfigMap map) {
        Map<String, byte[]> files = decode(map.getBinaryData());
        map.getData().forEach((key, text) -> files.put(key, text.getBytes(UTF_8)));
        return new ConfigData.Data(files, new TreeSet<>(map.getData().keySet()));
    }

    private static ConfigData.Data contentOf(Secret secret) {
        Map<String, byte[]> files = decode(secret.getData());
        return new ConfigData.Data(files, files.keySet());
    }

    private static Map<String, byte[]> decode(Map<String, String> base64) {
        Map<String, byte[]> files = new TreeMap<>();
        base64.forEach((key, text) -> files.put(key, Base64.getDecoder().decode(requireNonNullElse(text, ""))));
        return files;
    }
}
