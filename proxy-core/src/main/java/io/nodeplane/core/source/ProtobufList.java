package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;

import io.fabric8.kubernetes.api.model.DefaultKubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListMeta;
import java.util.Arrays;
import java.util.function.Function;

/** A page of Services or slices in the API server's protobuf encoding, which costs both ends a fraction of JSON. */
final class ProtobufList {
    private static final byte[] MAGIC = {'k', '8', 's', 0};

    private ProtobufList() {}

    static boolean starts(byte[] body) {
        return body.length >= MAGIC.length && Arrays.equals(body, 0, MAGIC.length, MAGIC, 0, MAGIC.length);
    }

    /** The field numbers, here and in the objects, are those of the API's generated.proto files. */
    static DefaultKubernetesResourceList<? extends ApiObject> decode(byte[] body) {
        Message envelope = new Message(body, MAGIC.length, body.length);
        String kind = or(envelope.message(1).text(2), "");
        Message list = envelope.message(2);
        return switch (kind) {
            case "ServiceList" -> fill(new ApiSource.ServiceList(), list, ServiceObject::read);
            case "EndpointSliceList" -> fill(new ApiSource.SliceList(), list, SliceObject::read);
            default -> throw new IllegalArgumentException("the API server sent a " + kind + " in place of a list");
        };
    }

    private static <T extends ApiObject> DefaultKubernetesResourceList<T> fill(
            DefaultKubernetesResourceList<T> page, Message list, Function<Message, T> read) {
        Message metadata = list.message(1);
        // Every whole list has one. A body that was cut short must not pass for an empty cluster.
        if (or(metadata.text(2), "").isEmpty()) {
            throw new IllegalArgumentException("the API server's list has no resource version");
        }
        page.setMetadata(new ListMeta());
        page.getMetadata().setResourceVersion(metadata.text(2));
        page.getMetadata().setContinue(metadata.text(3));
        page.setItems(list.messages(2, read));
        return page;
    }
}
