package io.nodeplane.core.source;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;

public final class ListProperties {
    private ListProperties() {}

    /** Any bytes are either refused as a whole, or give objects that convert. */
    public static void anyItemIsReadOrRefused(byte[] item) {
        for (String kind : List.of("ServiceList", "EndpointSliceList")) {
            List<? extends ApiObject> objects;
            try {
                objects = ProtobufList.decode(Pages.page(kind, item)).getItems();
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
}
