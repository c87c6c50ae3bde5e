package io.nodeplane.core.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.kube.informer.Decoder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

public final class ListProperties {
    private ListProperties() {}

    /** Any bytes are either refused with a checked exception, or give objects that convert. */
    public static void anyItemIsReadOrRefused(byte[] item) {
        for (Codecs kind : Codecs.values()) {
            convertsOrIsRefused(() -> List.of(kind.fromProtobuf(item)));
            convertsOrIsRefused(() -> Pages.decode(Pages.page("List", item), kind));
            convertsOrIsRefused(() -> Pages.decode(Pages.join("k8s\0".getBytes(UTF_8), item), kind));
            convertsOrIsRefused(() -> {
                List<Conversion> objects = new ArrayList<>();
                Decoder.decodeWatch(Pages.bodyOf(item), kind, (_, object) -> objects.add(object));
                return objects;
            });
        }
    }

    private interface Decoding {
        List<Conversion> run() throws IOException;
    }

    private static void convertsOrIsRefused(Decoding decoding) {
        try {
            assertThat(decoding.run())
                    .allSatisfy(object -> assertThat(object.events()).hasSize(1));
        } catch (IOException refusal) {
            assertThat(refusal.toString()).doesNotContain("\tat ");
        }
    }
}
