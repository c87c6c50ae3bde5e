package io.nodeplane.kube.informer;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.WireFormat;
import io.fabric8.kubernetes.client.Watcher;
import io.nodeplane.kube.client.ApiException;
import io.nodeplane.kube.client.Envelopes;
import io.nodeplane.kube.proto.Meta;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import okio.BufferedSource;
import okio.Okio;

final class ProtobufDecoder<V> extends Decoder<V> {
    // A list is too large to parse at once, so its Envelope and its ObjectList are walked by their tags.
    private static final int ENVELOPE_RAW = tagOf(Meta.Envelope.RAW_FIELD_NUMBER);
    private static final int LIST_METADATA = tagOf(Meta.ObjectList.METADATA_FIELD_NUMBER);
    private static final int LIST_ITEM = tagOf(Meta.ObjectList.ITEMS_FIELD_NUMBER);
    private static final int OBJECT_METADATA = tagOf(Meta.PartialObject.METADATA_FIELD_NUMBER);

    private static final int BUFFER_SIZE = 16 << 10;

    /** Many times what etcd can hold. */
    private static final int LARGEST_EVENT = 32 << 20;

    private final InputStream body;
    private final Codec.WithProtobuf<V> codec;

    ProtobufDecoder(InputStream body, Codec.WithProtobuf<V> codec) {
        this.body = body;
        this.codec = codec;
    }

    @Override
    ListPosition readList(Consumer<Item<V>> items) throws IOException {
        CodedInputStream in = CodedInputStream.newInstance(body, BUFFER_SIZE);
        Envelopes.readMagic(in);
        Meta.ListMeta metadata = Meta.ListMeta.getDefaultInstance();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            if (tag == ENVELOPE_RAW) {
                int outerLimit = in.pushLimit(in.readRawVarint32());
                metadata = readItems(in, items);
                in.popLimit(outerLimit);
            } else {
                in.skipField(tag);
            }
        }
        return positionOf(metadata.getResourceVersion(), metadata.getContinueToken());
    }

    /** Each event follows its length, in four bytes. */
    @Override
    void readWatch(BiConsumer<Watcher.Action, Item<V>> events) throws IOException {
        BufferedSource in = Okio.buffer(Okio.source(body));
        while (!in.exhausted()) {
            int length = in.readInt();
            if (length < 0 || length > LARGEST_EVENT) {
                throw new InvalidProtocolBufferException("the API server's watch is not in its protobuf encoding");
            }
            Meta.WatchEvent event = Meta.WatchEvent.parseFrom(in.readByteArray(length));
            Watcher.Action action = actionOf(event.getType());
            byte[] object = Envelopes.open(event.getObject().getRaw().toByteArray());
            if (action == Watcher.Action.ERROR) {
                throw ApiException.of(Meta.Status.parseFrom(object));
            }
            events.accept(action, itemOf(action, object));
        }
    }

    private Meta.ListMeta readItems(CodedInputStream in, Consumer<Item<V>> items) throws IOException {
        Meta.ListMeta metadata = Meta.ListMeta.getDefaultInstance();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            if (tag == LIST_METADATA) {
                metadata = Meta.ListMeta.parseFrom(in.readByteArray());
            } else if (tag == LIST_ITEM) {
                items.accept(itemOf(Watcher.Action.ADDED, in.readByteArray()));
            } else {
                in.skipField(tag);
            }
        }
        // The stream's end reads as the message's, if it falls between two items.
        if (in.getBytesUntilLimit() > 0) {
            throw new EOFException("the API server's list is cut short");
        }
        return metadata;
    }

    private Item<V> itemOf(Watcher.Action action, byte[] object) throws IOException {
        Meta.PartialObject.Metadata metadata = metadataOf(object);
        ObjectKey key = new ObjectKey(metadata.getNamespace(), metadata.getName());
        return itemOf(action, key, metadata.getResourceVersion(), () -> codec.fromProtobuf(object));
    }

    /** Parsing the whole as a {@code PartialObject} would copy every other field. */
    private static Meta.PartialObject.Metadata metadataOf(byte[] object) throws IOException {
        CodedInputStream in = CodedInputStream.newInstance(object);
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            if (tag == OBJECT_METADATA) {
                return Meta.PartialObject.Metadata.parseFrom(in.readByteArray());
            }
            in.skipField(tag);
        }
        return Meta.PartialObject.Metadata.getDefaultInstance();
    }

    private static int tagOf(int messageField) {
        return (messageField << 3) | WireFormat.WIRETYPE_LENGTH_DELIMITED;
    }
}
