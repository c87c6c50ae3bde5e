package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;

import io.fabric8.kubernetes.api.model.DefaultKubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListMeta;
import io.nodeplane.core.source.MessageStream.Nested;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A page of Services or slices in the API server's protobuf encoding, which costs both ends a fraction of JSON.
 *
 * <p>It holds the bytes of one item at a time, and keeps only its compact form. The field numbers, here and in the
 * objects, are those of the API's generated.proto files.
 */
final class ProtobufList {
    static final String MAGIC = "k8s\0";

    private ProtobufList() {}

    /** The stream starts with {@link #MAGIC}, and must support {@code mark}. */
    static DefaultKubernetesResourceList<? extends ApiObject> decode(InputStream body) throws IOException {
        body.skipNBytes(MAGIC.length());
        MessageStream in = new MessageStream(body);
        String kind = "";
        DefaultKubernetesResourceList<? extends ApiObject> page = null;
        for (Nested field; (field = in.next(MessageStream.END_OF_STREAM)) != null; ) {
            switch (field.number()) {
                case 1 -> kind = or(in.read(field).text(2), "");
                case 2 -> page = page(kind, in, field);
                default -> in.skip(field);
            }
        }
        // Every whole list has one. A body that was cut short must not pass for an empty cluster.
        if (page == null || or(page.getMetadata().getResourceVersion(), "").isEmpty()) {
            throw new IllegalArgumentException("the API server's list has no resource version");
        }
        return page;
    }

    private static DefaultKubernetesResourceList<? extends ApiObject> page(String kind, MessageStream in, Nested list)
            throws IOException {
        return switch (kind) {
            case "ServiceList" -> fill(new ApiSource.ServiceList(), in, list, ServiceObject::read, ServiceObject::new);
            case "EndpointSliceList" -> fill(new ApiSource.SliceList(), in, list, SliceObject::read, SliceObject::new);
            default -> throw new IllegalArgumentException("the API server sent a " + kind + " in place of a list");
        };
    }

    private static <T extends ApiObject> DefaultKubernetesResourceList<T> fill(
            DefaultKubernetesResourceList<T> page,
            MessageStream in,
            Nested list,
            Function<Message, T> read,
            Supplier<T> blank)
            throws IOException {
        page.setMetadata(new ListMeta());
        List<T> items = new ArrayList<>();
        for (Nested field; (field = in.next(list.end())) != null; ) {
            switch (field.number()) {
                case 1 -> {
                    Message metadata = in.read(field);
                    page.getMetadata().setResourceVersion(metadata.text(2));
                    page.getMetadata().setContinue(metadata.text(3));
                }
                case 2 -> items.add(ApiObject.compact(read.apply(in.read(field)), blank.get()));
                default -> in.skip(field);
            }
        }
        page.setItems(items);
        return page;
    }
}
