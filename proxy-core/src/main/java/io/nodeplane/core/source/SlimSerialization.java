package io.nodeplane.core.source;

import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.api.model.WatchEvent;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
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

    private static final Map<String, Class<?>> BY_KIND =
            Map.of("Service", ServiceObject.class, "EndpointSlice", SliceObject.class, "Node", NodeObject.class);

    public SlimSerialization() {
        super(JsonMapper.shared(), false);
    }

    /** Also takes a body that is compressed, or a list in protobuf. */
    @Override
    @SuppressWarnings("unchecked") // The server answers with the kind of list that was asked for.
    public <T> T unmarshal(InputStream body, TypeReference<T> type) {
        try {
            byte[] bytes = inflated(body.readAllBytes());
            return ProtobufList.starts(bytes)
                    ? (T) ProtobufList.decode(bytes)
                    : super.unmarshal(new ByteArrayInputStream(bytes), type);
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
        Class<?> kind = BY_KIND.getOrDefault(object.path("kind").asString(""), Status.class);
        WatchEvent decoded = new WatchEvent();
        decoded.setType(event.path("type").asString());
        decoded.setObject(convertValue(object, kind));
        return type.cast(decoded);
    }

    private static byte[] inflated(byte[] body) throws IOException {
        if (body.length < 2
                || (Byte.toUnsignedInt(body[0]) | (Byte.toUnsignedInt(body[1]) << 8)) != GZIPInputStream.GZIP_MAGIC) {
            return body;
        }
        try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(body), body.length)) {
            return in.readAllBytes();
        }
    }
}
