package io.nodeplane.core.source;

import io.nodeplane.core.proto.Wire;
import io.nodeplane.kube.informer.Codec;
import java.io.IOException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** How each kind of API object becomes the engine's events. */
public enum Codecs implements Codec.WithProtobuf<Conversion> {
    SERVICE {
        @Override
        public Conversion fromJson(JsonNode object) {
            return convert(object, ServiceObject.class);
        }

        @Override
        public Conversion fromProtobuf(byte[] object) throws IOException {
            return ServiceObject.of(Wire.Service.parseFrom(object)).convert();
        }
    },
    SLICE {
        @Override
        public Conversion fromJson(JsonNode object) {
            return convert(object, SliceObject.class);
        }

        @Override
        public Conversion fromProtobuf(byte[] object) throws IOException {
            return SliceObject.of(Wire.EndpointSlice.parseFrom(object)).convert();
        }
    };

    /** There is only one Node to read, so JSON will do. */
    static Conversion node(JsonNode object) {
        return convert(object, NodeObject.class);
    }

    static Conversion serviceCidr(JsonNode object) {
        return convert(object, ServiceCidrObject.class);
    }

    private static Conversion convert(JsonNode object, Class<? extends ApiObject> type) {
        return JsonMapper.shared().treeToValue(object, type).convert();
    }
}
