package io.nodeplane.core.source;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.api.model.WatchEvent;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.BufferedInputStream;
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
    private static final String GZIP_MAGIC = "\037\213";
    private static final int BUFFER = 16 << 10;

    private static final Map<String, Class<?>> BY_KIND =
            Map.of("Service", ServiceObject.class, "EndpointSlice", SliceObject.class, "Node", NodeObject.class);

    public SlimSerialization() {
        super(JsonMapper.shared(), false);
    }

    /** Also takes a body that is compressed, or a list in protobuf. */
    @Override
    @SuppressWarnings("unchecked") // The server answers with the kind of list that was asked for.
    public <T> T unmarshal(InputStream body, TypeReference<T> type) {
        try (InputStream in = inflated(new BufferedInputStream(body))) {
            return startsWith(in, ProtobufList.MAGIC) ? (T) ProtobufList.decode(in) : super.unmarshal(in, type);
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

    /** A page may inflate to a thousand times its size, so it is never held inflated. */
    private static InputStream inflated(InputStream body) throws IOException {
        return startsWith(body, GZIP_MAGIC) ? new BufferedInputStream(new GZIPInputStream(body, BUFFER), BUFFER) : body;
    }

    private static boolean startsWith(InputStream body, String magic) throws IOException {
        body.mark(magic.length());
        String start = new String(body.readNBytes(magic.length()), ISO_8859_1);
        body.reset();
        return start.equals(magic);
    }
}
