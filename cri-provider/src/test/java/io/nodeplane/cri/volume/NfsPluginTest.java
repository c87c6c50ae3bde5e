package io.nodeplane.cri.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.fabric8.kubernetes.api.model.NFSVolumeSource;
import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NfsPluginTest {
    @ParameterizedTest
    @CsvSource({"nas.lab.test, nas.lab.test:/a b", "fd00::1, [fd00::1]:/a b", "[fd00::1], [fd00::1]:/a b"})
    void anAddressIsBracketed(String server, String export) throws IOException {
        assertThat(NfsPlugin.exportOf(new NFSVolumeSource("/a b", false, server)))
                .isEqualTo(export);
    }

    @ParameterizedTest
    @ValueSource(strings = {"-o", "a,b", "a b", "a/b", ""})
    void aServerThatIsNoNameIsRefused(String server) {
        assertThatIOException()
                .isThrownBy(() -> NfsPlugin.exportOf(new NFSVolumeSource("/", false, server)))
                .withMessageContaining("neither");
    }
}
