package io.nodeplane.kube.informer;

import java.io.IOException;
import tools.jackson.databind.JsonNode;

/** Turns one API object into the value that is kept of it. The object itself is dropped at once. */
@FunctionalInterface
public interface Codec<V> {
    V fromJson(JsonNode object) throws IOException;

    /** A codec that also reads protobuf, which costs both ends a fraction of JSON. A server may still answer in JSON. */
    interface WithProtobuf<V> extends Codec<V> {
        V fromProtobuf(byte[] object) throws IOException;
    }
}
