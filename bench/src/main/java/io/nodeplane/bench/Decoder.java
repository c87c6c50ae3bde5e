package io.nodeplane.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.api.model.DefaultKubernetesResourceList;
import io.fabric8.kubernetes.api.model.WatchEvent;
import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.source.ApiObject;
import io.nodeplane.core.source.InformerHandler;
import io.nodeplane.core.source.SlimSerialization;
import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.function.Consumer;
import tools.jackson.core.type.TypeReference;

/** The API server's bytes to the engine's records, as the informers do it. No other benchmark knows the source package. */
final class Decoder {
    private static final TypeReference<DefaultKubernetesResourceList<ApiObject>> PAGE = new TypeReference<>() {};

    private final SlimSerialization json = new SlimSerialization();
    private final InformerHandler handler;

    Decoder(Consumer<List<ClusterEvent>> sink) {
        handler = new InformerHandler(sink);
    }

    void page(byte[] page) {
        json.unmarshal(new ByteArrayInputStream(page), PAGE).getItems().forEach(handler::onAdd);
    }

    void watchEvent(byte[] event) {
        ApiObject object = (ApiObject)
                json.unmarshal(new String(event, UTF_8), WatchEvent.class).getObject();
        handler.onUpdate(object, object);
    }
}
