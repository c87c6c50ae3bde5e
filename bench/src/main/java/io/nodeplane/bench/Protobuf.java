package io.nodeplane.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import com.google.protobuf.CodedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Turns the workload's JSON into the protobuf in which the API server sends it. */
final class Protobuf {
    /** By the enclosing field's name and the field's own. */
    private static final Map<String, Integer> NUMBERS = Stream.of("""
            page.typeMeta=1 page.raw=2 typeMeta.apiVersion=1 typeMeta.kind=2 raw.list=1 raw.items=2 list.resourceVersion=2
            items.metadata=1 metadata.name=1 metadata.namespace=3 metadata.uid=5 metadata.resourceVersion=6
            metadata.labels=11 metadata.annotations=12
            items.spec=2 items.status=3 spec.ports=1 spec.clusterIP=3 spec.type=4 spec.sessionAffinity=7 spec.clusterIPs=18
            spec.externalTrafficPolicy=11 spec.internalTrafficPolicy=22 ports.nodePort=5 ports.name=1 ports.protocol=2 ports.port=3
            items.endpoints=2 items.ports=3 items.addressType=4 endpoints.addresses=1 endpoints.conditions=2
            endpoints.nodeName=6 conditions.ready=1 conditions.serving=2 conditions.terminating=3""".split("\\s+", -1))
            .map(entry -> entry.split("=", -1))
            .collect(toMap(entry -> entry[0], entry -> Integer.parseInt(entry[1])));

    /** The proxy skips all other fields, so only their size matters. */
    private static final int SKIPPED = 99;

    /** Most messages are small, and a large cluster has millions. */
    private static final int BUFFER_SIZE = 64;

    private Protobuf() {}

    static byte[] page(String kind, String apiVersion, Stream<String> items) {
        String json = """
                {"typeMeta": {"apiVersion": "%s", "kind": "%s"}, "raw": {"list": {"resourceVersion": "123456"}, "items": [%s]}}""".formatted(apiVersion, kind, items.collect(joining(",")));
        return encode(out -> {
            out.writeRawBytes("k8s\0".getBytes(UTF_8));
            writeFields("page", JsonMapper.shared().readTree(json), out);
        });
    }

    static byte[] watchEvent(String object) {
        byte[] envelope = encode(out -> {
            out.writeRawBytes("k8s\0".getBytes(UTF_8));
            write("items", 2, JsonMapper.shared().readTree(object), out);
        });
        byte[] event = encode(out -> {
            out.writeString(1, "MODIFIED");
            out.writeByteArray(2, encode(extension -> extension.writeByteArray(1, envelope)));
        });
        return ByteBuffer.allocate(Integer.BYTES + event.length)
                .putInt(event.length)
                .put(event)
                .array();
    }

    private static void writeFields(String name, JsonNode object, CodedOutputStream out) throws IOException {
        for (Map.Entry<String, JsonNode> field : object.properties()) {
            write(field.getKey(), NUMBERS.getOrDefault(name + "." + field.getKey(), SKIPPED), field.getValue(), out);
        }
    }

    private static void write(String name, int number, JsonNode value, CodedOutputStream out) throws IOException {
        if (value.isArray()) {
            for (JsonNode element : value) {
                write(name, number, element, out);
            }
        } else if (name.equals("labels") || name.equals("annotations")) {
            for (Map.Entry<String, JsonNode> entry : value.properties()) {
                out.writeByteArray(number, encode(pair -> {
                    pair.writeString(1, entry.getKey());
                    pair.writeString(2, entry.getValue().asString());
                }));
            }
        } else if (name.equals("fieldsV1")) {
            out.writeString(number, value.toString());
        } else if (value.isObject()) {
            out.writeByteArray(number, encode(inner -> writeFields(name, value, inner)));
        } else if (value.isString()) {
            out.writeString(number, value.asString());
        } else if (value.isBoolean()) {
            out.writeBool(number, value.asBoolean());
        } else {
            out.writeInt32(number, value.asInt());
        }
    }

    private interface Message {
        void writeTo(CodedOutputStream out) throws IOException;
    }

    private static byte[] encode(Message message) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        CodedOutputStream out = CodedOutputStream.newInstance(bytes, BUFFER_SIZE);
        try {
            message.writeTo(out);
            out.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }
}
