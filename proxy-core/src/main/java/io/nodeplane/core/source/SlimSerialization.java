package io.nodeplane.core.source;

import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.api.model.WatchEvent;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.io.PushbackInputStream;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Decodes watch events straight into our slim objects.
 *
 * <p>fabric8 would load every model class it knows to pick one by kind, build the full object, and then convert it.
 */
public final class SlimSerialization extends KubernetesSerialization {
    private static final int INFLATER_BUFFER = 8192;

    private final Map<String, Class<?>> byKind;

    public SlimSerialization() {
        this(Map.of("Service", ServiceObject.class, "EndpointSlice", SliceObject.class, "Node", NodeObject.class));
    }

    /** For a client that watches other kinds, or wants other classes for them. */
    public SlimSerialization(Map<String, Class<?>> byKind) {
        super(JsonMapper.shared(), false);
        this.byKind = byKind;
    }

    /** Also takes a body that the server has compressed. */
    @Override
    public <T> T unmarshal(InputStream body, TypeReference<T> type) {
        try {
            PushbackInputStream in = new PushbackInputStream(body);
            int first = in.read();
            if (first >= 0) {
                in.unread(first);
            }
            return super.unmarshal(
                    first == (GZIPInputStream.GZIP_MAGIC & 0xff) ? new GZIPInputStream(in, INFLATER_BUFFER) : in, type);
        } catch (IOException e) {
            throw KubernetesClientException.launderThrowable(e);
        }
    }

    @Override
    public <T> T unmarshal(String json, Class<T> type) {
        if (type != WatchEvent.class) {
            return super.unmarshal(json, type);
        }
        JsonNode event = JsonMapper.shared().readTree(json);
        JsonNode object = event.path("object");
        Class<?> kind = byKind.getOrDefault(object.path("kind").asString(""), Status.class);
        WatchEvent decoded = new WatchEvent();
        decoded.setType(event.path("type").asString());
        decoded.setObject(convertValue(object, kind));
        return type.cast(decoded);
    }
}
