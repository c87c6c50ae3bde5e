package io.nodeplane.bench;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.source.Codecs;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.Envelopes;
import io.nodeplane.kube.informer.Decoder;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.Consumer;

/** The API server's bytes to the engine's records, as the informers do it. No other benchmark knows the source package. */
record Decoding(Consumer<List<ClusterEvent>> sink) {
    void list(byte[] list, Codecs kind) {
        try {
            Decoder.decodeList(bodyOf(list), kind, (_, object) -> sink.accept(object.events()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void sliceEvent(byte[] event) {
        try {
            Decoder.decodeWatch(bodyOf(event), Codecs.SLICE, (_, object) -> sink.accept(object.events()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static ApiClient.Body bodyOf(byte[] bytes) {
        return new ApiClient.Body(Envelopes.MEDIA_TYPE, new ByteArrayInputStream(bytes));
    }
}
