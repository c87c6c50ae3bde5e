package io.nodeplane.core.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.CodedOutputStream;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.Envelopes;
import io.nodeplane.kube.informer.Decoder;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Builds the pages of a list in protobuf, field by field. */
final class Pages {
    private Pages() {}

    private interface Field {
        void writeTo(CodedOutputStream out) throws IOException;
    }

    static byte[] page(String kind, byte[] item) {
        return join(
                "k8s\0".getBytes(UTF_8),
                field(1, text(2, kind)),
                field(2, field(1, text(2, "7"), text(3, "next")), field(2, item)));
    }

    static List<Conversion> decode(byte[] page, Codecs kind) throws IOException {
        List<Conversion> objects = new ArrayList<>();
        Decoder.decodeList(bodyOf(page), kind, (_, object) -> objects.add(object));
        return objects;
    }

    static ApiClient.Body bodyOf(byte[] bytes) {
        return new ApiClient.Body(Envelopes.MEDIA_TYPE, new ByteArrayInputStream(bytes));
    }

    static byte[] text(int number, String text) {
        return field(number, text.getBytes(UTF_8));
    }

    static byte[] number(int number, long value) {
        return encode(CodedOutputStream.computeInt64Size(number, value), out -> out.writeInt64(number, value));
    }

    static byte[] field(int number, byte[]... parts) {
        byte[] content = join(parts);
        return encode(
                CodedOutputStream.computeByteArraySize(number, content), out -> out.writeByteArray(number, content));
    }

    static byte[] join(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Stream.of(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }

    private static byte[] encode(int size, Field field) {
        byte[] bytes = new byte[size];
        try {
            field.writeTo(CodedOutputStream.newInstance(bytes));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes;
    }
}
