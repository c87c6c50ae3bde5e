package io.nodeplane.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import java.io.ByteArrayOutputStream;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Turns the workload's JSON into the protobuf in which the API server sends a list. */
final class Protobuf {
    /** By the enclosing field's name and the field's own. */
    private static final Map<String, Integer> NUMBERS = Stream.of("""
            page.typeMeta=1 page.raw=2 typeMeta.apiVersion=1 typeMeta.kind=2 raw.list=1 raw.items=2 list.resourceVersion=2
            items.metadata=1 metadata.name=1 metadata.namespace=3 metadata.uid=5 metadata.resourceVersion=6
            metadata.labels=11 metadata.annotations=12
            items.spec=2 items.status=3 spec.ports=1 spec.clusterIP=3 spec.type=4 spec.sessionAffinity=7 spec.clusterIPs=18
            spec.internalTrafficPolicy=22 ports.name=1 ports.protocol=2 ports.port=3
            items.endpoints=2 items.ports=3 items.addressType=4 endpoints.addresses=1 endpoints.conditions=2
            endpoints.nodeName=6 conditions.ready=1 conditions.serving=2 conditions.terminating=3""".split("\\s+", -1))
            .map(entry -> entry.split("=", -1))
            .collect(toMap(entry -> entry[0], entry -> Integer.parseInt(entry[1])));

    /** The proxy skips all other fields, so only their size matters. */
    private static final int SKIPPED = 99;

    private Protobuf() {}

    static byte[] page(String kind, String apiVersion, Stream<String> items) {
        String json = """
                {"typeMeta": {"apiVersion": "%s", "kind": "%s"}, "raw": {"list": {"resourceVersion": "123456"}, "items": [%s]}}""".formatted(apiVersion, kind, items.collect(joining(",")));
        ByteArrayOutputStream page = new ByteArrayOutputStream();
        page.writeBytes("k8s\0".getBytes(UTF_8));
        page.writeBytes(message("page", JsonMapper.shared().readTree(json)));
        return page.toByteArray();
    }

    private static byte[] message(String name, JsonNode object) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        object.properties()
                .forEach(field -> write(
                        field.getKey(),
                        NUMBERS.getOrDefault(name + "." + field.getKey(), SKIPPED),
                        field.getValue(),
                        out));
        return out.toByteArray();
    }

    private static void write(String name, int number, JsonNode value, ByteArrayOutputStream out) {
        if (value.isArray()) {
            value.forEach(element -> write(name, number, element, out));
        } else if (name.equals("labels") || name.equals("annotations")) {
            value.properties().forEach(entry -> {
                ByteArrayOutputStream pair = new ByteArrayOutputStream();
                delimited(1, entry.getKey().getBytes(UTF_8), pair);
                delimited(2, entry.getValue().asString().getBytes(UTF_8), pair);
                delimited(number, pair.toByteArray(), out);
            });
        } else if (value.isObject()) {
            delimited(number, name.equals("fieldsV1") ? value.toString().getBytes(UTF_8) : message(name, value), out);
        } else if (value.isString()) {
            delimited(number, value.asString().getBytes(UTF_8), out);
        } else {
            varint(number << 3, out);
            varint(value.isBoolean() ? Boolean.compare(value.asBoolean(), false) : value.asInt(), out);
        }
    }

    private static void delimited(int number, byte[] content, ByteArrayOutputStream out) {
        varint((number << 3) | 2, out);
        varint(content.length, out);
        out.writeBytes(content);
    }

    private static void varint(int value, ByteArrayOutputStream out) {
        int rest = value;
        for (; rest >= 0x80; rest >>>= 7) {
            out.write(rest | 0x80);
        }
        out.write(rest);
    }
}
