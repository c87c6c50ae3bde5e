package io.nodeplane.core.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;

public final class ListProperties {
    private ListProperties() {}

    private static void anyPageIsReadOrRefused(byte[] afterMagic) {
        try {
            var page = Pages.decode(Pages.join(ProtobufList.MAGIC.getBytes(UTF_8), afterMagic));
            assertThat(page.getMetadata().getResourceVersion()).isNotEmpty();
        } catch (IllegalArgumentException e) {
            assertThat(e).hasMessageContaining("the API server");
        }
    }

    /** Any bytes are either refused as a whole, or give objects that convert. */
    public static void anyItemIsReadOrRefused(byte[] item) {
        anyPageIsReadOrRefused(item);
        anyPageIsReadOrRefused(Pages.join(Pages.field(1, Pages.text(2, "ServiceList")), Pages.field(2, item)));
        for (String kind : List.of("ServiceList", "EndpointSliceList")) {
            List<? extends ApiObject> objects;
            try {
                objects = Pages.decode(Pages.page(kind, item)).getItems();
            } catch (IllegalArgumentException e) {
                assertThat(e).hasMessageContaining("not valid protobuf");
                continue;
            }
            assertThat(objects)
                    .singleElement()
                    .satisfies(
                            object -> assertThat(object.conversion().events()).hasSize(1));
        }
    }
}
