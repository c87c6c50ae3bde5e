package io.nodeplane.core.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.ClusterEvent;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Collections;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;

/** Each page here inflates to more than the heap of 256 MiB. */
class SlimSerializationTest {
    private static final int ITEMS = 300;
    private static final String PADDING = "x".repeat(1 << 20);

    @Test
    void aJsonPageOfServicesIsNeverHeldWhole() throws IOException {
        var page = jsonPage(ApiSource.ServiceList.class, """
                {"metadata": {"name": "web", "resourceVersion": "7", "annotations": {"a": "%s"}},
                 "spec": {"clusterIP": "10.96.0.1", "ports": [{"port": 80}]}}""");

        expectAll(page.getItems(), ClusterEvent.ServiceSet.class);
    }

    @Test
    void norIsOneOfSlices() throws IOException {
        var page = jsonPage(ApiSource.SliceList.class, """
                {"metadata": {"name": "web", "resourceVersion": "7", "annotations": {"a": "%s"},
                  "labels": {"kubernetes.io/service-name": "web"}}, "addressType": "IPv4"}""");

        expectAll(page.getItems(), ClusterEvent.SliceSet.class);
    }

    @Test
    void norIsAProtobufPage() throws IOException {
        byte[] metadata = field(1, text(1, "web"), text(6, "7"), field(12, text(1, "a"), text(2, PADDING)));
        byte[] item = field(2, metadata, field(2, text(3, "10.96.0.1")));
        byte[] version = field(1, text(2, "7"));
        byte[] start = join(
                ProtobufList.MAGIC.getBytes(UTF_8),
                field(1, text(2, "ServiceList")),
                header(2, version.length + ITEMS * item.length),
                version);

        var page = decode(ApiSource.ServiceList.class, start, item, item);

        expectAll(page.getItems(), ClusterEvent.ServiceSet.class);
    }

    private static void expectAll(List<? extends ApiObject> items, Class<? extends ClusterEvent> event) {
        assertThat(items).hasSize(ITEMS).allSatisfy(item -> {
            assertThat(item.getMetadata().getName()).isEqualTo("web");
            assertThat(item.getMetadata().getResourceVersion()).isEqualTo("7");
            assertThat(item.conversion().events()).singleElement().isInstanceOf(event);
        });
    }

    private static <T> T jsonPage(Class<T> type, String template) throws IOException {
        String item = template.replace("%s", PADDING);
        return decode(
                type, "{\"items\": [".getBytes(UTF_8), (item + ",").getBytes(UTF_8), (item + "]}").getBytes(UTF_8));
    }

    private static <T> T decode(Class<T> type, byte[] start, byte[] item, byte[] lastItem) throws IOException {
        ByteArrayOutputStream page = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(page)) {
            out.write(start);
            for (byte[] each : Collections.nCopies(ITEMS - 1, item)) {
                out.write(each);
            }
            out.write(lastItem);
        }
        return new SlimSerialization().unmarshal(new ByteArrayInputStream(page.toByteArray()), type);
    }

    private static byte[] text(int number, String text) {
        return field(number, text.getBytes(UTF_8));
    }

    private static byte[] field(int number, byte[]... parts) {
        byte[] content = join(parts);
        return join(header(number, content.length), content);
    }

    private static byte[] header(int number, int length) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write((number << 3) | Message.DELIMITED);
        int rest = length;
        for (; rest >= 0x80; rest >>>= 7) {
            out.write(rest | 0x80);
        }
        out.write(rest);
        return out.toByteArray();
    }

    private static byte[] join(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        List.of(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }
}
