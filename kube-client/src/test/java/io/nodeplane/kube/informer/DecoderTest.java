package io.nodeplane.kube.informer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.WireFormat;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.Envelopes;
import io.nodeplane.kube.proto.Meta;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Each list here is larger than the heap of 256 MiB. */
class DecoderTest {
    private static final int ITEMS = 300;
    private static final String PADDING = "x".repeat(1 << 20);

    private static final Codec<String> CODEC = new Codec.WithProtobuf<>() {
        @Override
        public String fromJson(JsonNode object) {
            return "json";
        }

        @Override
        public String fromProtobuf(byte[] object) {
            return "protobuf";
        }
    };

    @Test
    void aJsonListIsNeverHeldWhole() throws IOException {
        String item = "{\"metadata\": {\"name\": \"web\"}, \"padding\": \"" + PADDING + "\"}";
        List<byte[]> parts = new ArrayList<>(Collections.nCopies(ITEMS - 1, (item + ",").getBytes(UTF_8)));
        parts.addFirst("{\"items\": [".getBytes(UTF_8));
        parts.add((item + "], \"metadata\": {\"resourceVersion\": \"7\"}}").getBytes(UTF_8));

        assertThat(decode("application/json", parts)).hasSize(ITEMS).containsOnly("web as json");
    }

    @Test
    void norIsOneInProtobuf() throws IOException {
        Meta.PartialObject object = Meta.PartialObject.newBuilder()
                .setMetadata(Meta.PartialObject.Metadata.newBuilder().setName("web"))
                .build();
        ByteString padded = object.toByteString()
                .concat(Meta.Envelope.newBuilder()
                        .setRaw(ByteString.copyFromUtf8(PADDING))
                        .build()
                        .toByteString());
        byte[] item = Meta.ObjectList.newBuilder().addItems(padded).build().toByteArray();
        byte[] metadata = Meta.ObjectList.newBuilder()
                .setMetadata(Meta.ListMeta.newBuilder().setResourceVersion("7"))
                .build()
                .toByteArray();
        ByteArrayOutputStream start = new ByteArrayOutputStream();
        CodedOutputStream out = CodedOutputStream.newInstance(start);
        out.writeRawBytes("k8s\0".getBytes(UTF_8));
        out.writeTag(Meta.Envelope.RAW_FIELD_NUMBER, WireFormat.WIRETYPE_LENGTH_DELIMITED);
        out.writeUInt32NoTag(metadata.length + ITEMS * item.length);
        out.writeRawBytes(metadata);
        out.flush();
        List<byte[]> parts = new ArrayList<>(Collections.nCopies(ITEMS, item));
        parts.addFirst(start.toByteArray());

        assertThat(decode(Envelopes.MEDIA_TYPE, parts)).hasSize(ITEMS).containsOnly("web as protobuf");
        assertThatThrownBy(() -> decode(Envelopes.MEDIA_TYPE, parts.subList(0, 3)))
                .hasMessageContaining("cut short");
    }

    private static List<String> decode(String contentType, List<byte[]> parts) throws IOException {
        List<String> values = new ArrayList<>();
        InputStream body = new SequenceInputStream(Collections.enumeration(
                parts.stream().map(ByteArrayInputStream::new).toList()));
        Decoder.decodeList(
                new ApiClient.Body(contentType, body), CODEC, (key, value) -> values.add(key + " as " + value));
        return values;
    }
}
