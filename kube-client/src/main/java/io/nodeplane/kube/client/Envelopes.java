package io.nodeplane.kube.client;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import io.nodeplane.kube.proto.Meta;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The wrapping of each object and each list in the API server's protobuf encoding. */
public final class Envelopes {
    public static final String MEDIA_TYPE = "application/vnd.kubernetes.protobuf";

    private static final ByteString MAGIC = ByteString.copyFromUtf8("k8s\0");

    private Envelopes() {}

    public static boolean isProtobuf(@Nullable String contentType) {
        return contentType != null && contentType.startsWith(MEDIA_TYPE);
    }

    /** The message inside. */
    public static byte[] open(byte[] envelope) throws IOException {
        CodedInputStream in = CodedInputStream.newInstance(envelope);
        readMagic(in);
        return Meta.Envelope.parseFrom(in).getRaw().toByteArray();
    }

    /** Reads the bytes that come before an {@code Envelope}. */
    public static void readMagic(CodedInputStream in) throws IOException {
        if (!ByteString.copyFrom(in.readRawBytes(MAGIC.size())).equals(MAGIC)) {
            throw new InvalidProtocolBufferException("the API server's answer is not in its protobuf encoding");
        }
    }

    /** What an API server would send for this message. Stand-ins for one use it. */
    public static ByteString wrap(MessageLite message) {
        return MAGIC.concat(Meta.Envelope.newBuilder()
                .setRaw(message.toByteString())
                .build()
                .toByteString());
    }
}
