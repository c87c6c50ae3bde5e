package io.nodeplane.core.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.stream.Stream;

public final class ListProperties {
    private ListProperties() {}

    /** Any bytes are either refused as a whole, or give objects that convert. */
    public static void anyItemIsReadOrRefused(byte[] item) {
        for (String kind : List.of("ServiceList", "EndpointSliceList")) {
            List<? extends ApiObject> objects;
            try {
                objects = ProtobufList.decode(page(kind, item)).getItems();
            } catch (IllegalArgumentException e) {
                assertThat(e).hasMessageContaining("not valid protobuf");
                continue;
            }
            assertThat(objects)
                    .singleElement()
                    .satisfies(object -> assertThat(object.toEvents(new Fields((_, _) -> {})))
                            .hasSize(1));
        }
    }

    static byte[] page(String kind, byte[] item) {
        return join(
                "k8s\0".getBytes(UTF_8),
                field(1, text(2, kind)),
                field(2, field(1, text(2, "7"), text(3, "next")), field(2, item)));
    }

    static byte[] text(int number, String text) {
        return field(number, text.getBytes(UTF_8));
    }

    static byte[] number(int number, long value) {
        return join(varint((long) number << 3), varint(value));
    }

    static byte[] field(int number, byte[]... parts) {
        byte[] content = join(parts);
        return join(varint(((long) number << 3) | 2), varint(content.length), content);
    }

    static byte[] join(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Stream.of(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }

    private static byte[] varint(long value) {
        return value >>> 7 == 0
                ? new byte[] {(byte) value}
                : join(new byte[] {(byte) (value | 0x80)}, varint(value >>> 7));
    }
}
