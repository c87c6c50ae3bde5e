package io.nodeplane.kube.informer;

import io.fabric8.kubernetes.client.Watcher;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ApiException;
import io.nodeplane.kube.client.Envelopes;
import java.io.IOException;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads the answer to a list or a watch. It holds the bytes of one object at a time, however large the answer. */
public abstract sealed class Decoder<V> permits JsonDecoder, ProtobufDecoder {
    private static final Logger log = LoggerFactory.getLogger(Decoder.class);

    /** Where a list stands. The token is empty after its last page. */
    record ListPosition(String version, String continueToken) {}

    interface Conversion<V> {
        V run() throws IOException;
    }

    /** The body must be in JSON unless the codec reads protobuf. */
    static <V> Decoder<V> of(ApiClient.Body body, Codec<V> codec) {
        return codec instanceof Codec.WithProtobuf<V> binary && Envelopes.isProtobuf(body.contentType())
                ? new ProtobufDecoder<>(body.bytes(), binary)
                : new JsonDecoder<>(body.bytes(), codec);
    }

    /** The values of a list that is at hand. Benchmarks and fuzzing come in here. */
    public static <V> void decodeList(ApiClient.Body body, Codec<V> codec, BiConsumer<ObjectKey, V> values)
            throws IOException {
        of(body, codec).readList(item -> item.value().ifPresent(value -> values.accept(item.key(), value)));
    }

    /** The same for the added and modified objects of a watch. */
    public static <V> void decodeWatch(ApiClient.Body body, Codec<V> codec, BiConsumer<ObjectKey, V> values)
            throws IOException {
        of(body, codec).readWatch((_, item) -> item.value().ifPresent(value -> values.accept(item.key(), value)));
    }

    /** Throws if the list was cut short, so that it cannot pass for a smaller cluster. */
    abstract ListPosition readList(Consumer<Item<V>> items) throws IOException;

    /** Returns when the server ends the watch, and throws {@link ApiException} if it does so with an error. */
    abstract void readWatch(BiConsumer<Watcher.Action, Item<V>> events) throws IOException;

    static ListPosition positionOf(String version, String continueToken) throws IOException {
        if (version.isEmpty()) {
            throw new IOException("the API server's list has no resource version");
        }
        return new ListPosition(version, continueToken);
    }

    static Watcher.Action actionOf(String type) throws IOException {
        try {
            return Watcher.Action.valueOf(type);
        } catch (IllegalArgumentException e) {
            throw new IOException("the API server sent a watch event of the unknown type \"" + type + '"', e);
        }
    }

    /** An object that cannot be converted keeps its last value, and affects no other. */
    final Item<V> itemOf(Watcher.Action action, ObjectKey key, String version, Conversion<V> conversion) {
        Optional<V> value = Optional.empty();
        if (action == Watcher.Action.ADDED || action == Watcher.Action.MODIFIED) {
            try {
                value = Optional.of(conversion.run());
            } catch (IOException | RuntimeException e) {
                // The message could quote a Secret.
                log.warn(
                        "Ignoring version {} of {}, which cannot be read ({})",
                        version,
                        key,
                        e.getClass().getName());
            }
        }
        return new Item<>(key, version, value);
    }
}
