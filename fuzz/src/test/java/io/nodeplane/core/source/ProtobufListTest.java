package io.nodeplane.core.source;

import static io.nodeplane.core.source.Pages.field;
import static io.nodeplane.core.source.Pages.join;
import static io.nodeplane.core.source.Pages.number;
import static io.nodeplane.core.source.Pages.page;
import static io.nodeplane.core.source.Pages.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.core.cluster.ClusterEvent;
import java.io.IOException;
import java.time.Instant;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** That the field numbers are the real server's is shown by ListingIT. */
class ProtobufListTest {
    private static final byte[] PAGE = page(
            "ServiceList",
            join(
                    field(1, text(1, "web"), text(3, "shop"), field(8, number(1, 1_800_000_000))),
                    field(2, field(1, number(3, 80)), text(3, "10.96.0.1"), text(99, "a field of a later release"))));

    @Test
    void aPageGivesItsObjects() throws IOException {
        assertThat(Pages.decode(PAGE, Codecs.SERVICE).getFirst().events())
                .singleElement()
                .isInstanceOfSatisfying(ClusterEvent.ServiceSet.class, event -> {
                    assertThat(event.service().name()).hasToString("shop/web");
                    assertThat(event.service().created()).isEqualTo(Instant.ofEpochSecond(1_800_000_000));
                });
    }

    @Test
    void aPageThatIsCutShortAnywhereIsRefused() {
        for (int length = 4; length < PAGE.length; length++) {
            byte[] cut = Arrays.copyOf(PAGE, length);
            assertThatThrownBy(() -> Pages.decode(cut, Codecs.SERVICE)).isInstanceOf(IOException.class);
        }
    }
}
