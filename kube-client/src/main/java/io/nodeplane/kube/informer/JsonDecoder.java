package io.nodeplane.kube.informer;

import io.fabric8.kubernetes.client.Watcher;
import io.nodeplane.kube.client.ApiException;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.MissingNode;

final class JsonDecoder<V> extends Decoder<V> {
    private static final ObjectReader TREES =
            JsonMapper.shared().reader().without(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

    private final InputStream body;
    private final Codec<V> codec;

    JsonDecoder(InputStream body, Codec<V> codec) {
        this.body = body;
        this.codec = codec;
    }

    @Override
    ListPosition readList(Consumer<Item<V>> items) throws IOException {
        JsonNode metadata = MissingNode.getInstance();
        try (JsonParser in = TREES.createParser(body)) {
            in.nextToken();
            for (String field = in.nextName(); field != null; field = in.nextName()) {
                if (in.nextToken() == JsonToken.START_ARRAY && field.equals("items")) {
                    while (in.nextToken() != JsonToken.END_ARRAY) {
                        items.accept(itemOf(Watcher.Action.ADDED, TREES.readTree(in)));
                    }
                } else if (field.equals("metadata")) {
                    metadata = TREES.readTree(in);
                } else {
                    in.skipChildren();
                }
            }
        } catch (JacksonException e) {
            throw checked(e);
        }
        return positionOf(
                metadata.path("resourceVersion").asString(""),
                metadata.path("continue").asString(""));
    }

    @Override
    void readWatch(BiConsumer<Watcher.Action, Item<V>> events) throws IOException {
        try (JsonParser in = TREES.createParser(body)) {
            while (in.nextToken() != null) {
                JsonNode event = TREES.readTree(in);
                Watcher.Action action = actionOf(event.path("type").asString(""));
                if (action == Watcher.Action.ERROR) {
                    throw ApiException.of(event.path("object"));
                }
                events.accept(action, itemOf(action, event.path("object")));
            }
        } catch (JacksonException e) {
            throw checked(e);
        }
    }

    private Item<V> itemOf(Watcher.Action action, JsonNode object) {
        JsonNode metadata = object.path("metadata");
        String namespace = metadata.path("namespace").asString("");
        ObjectKey key = new ObjectKey(namespace, metadata.path("name").asString(""));
        return itemOf(action, key, metadata.path("resourceVersion").asString(""), () -> codec.fromJson(object));
    }

    private static IOException checked(JacksonException failure) {
        return failure.getCause() instanceof IOException transport
                ? transport
                : new IOException("the API server's answer is cut short, or is not JSON", failure);
    }
}
