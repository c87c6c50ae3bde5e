package io.nodeplane.simulated;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class PodAddressesTest {
    private final PodAddresses addresses = new PodAddresses();

    @Test
    void noAddressIsGivenTwiceUntilItIsReleased() throws IOException {
        List<String> range = List.of("10.0.0.8/29");
        addresses.adopt("old", List.of("10.0.0.11"));
        List<String> given = new ArrayList<>();
        for (String uid : List.of("a", "b", "c", "d")) {
            given.addAll(addresses.of(uid, range));
        }

        assertThat(given).containsExactly("10.0.0.10", "10.0.0.12", "10.0.0.13", "10.0.0.14");
        assertThatThrownBy(() -> addresses.of("e", range)).hasMessageContaining("10.0.0.8/29 has no free address");
        addresses.release("old");
        assertThat(addresses.of("e", range)).containsExactly("10.0.0.11");
    }

    @Test
    void aPodGetsOneOfEachFamilyAndKeepsThem() throws IOException {
        List<String> first = addresses.of("a", List.of("10.0.0.0/24", "fd00::/64"));

        assertThat(first)
                .map(InetAddress::ofLiteral)
                .containsExactly(InetAddress.ofLiteral("10.0.0.2"), InetAddress.ofLiteral("fd00::3"));
        assertThat(addresses.of("a", List.of())).isEqualTo(first);
    }
}
