package io.nodeplane.document;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.api.model.TCPSocketAction;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The values are those that Kubernetes' YAML reader gives. */
class ScalarsTest {
    record Fields(Integer number, Long large, String text, Map<String, List<String>> texts, Boolean flag) {}

    @ParameterizedTest
    @CsvSource({
        "0440, 288",
        "0o440, 288",
        "-010, -8",
        "0x1F, 31",
        "0b101, 5",
        "1_000, 1000",
        "+7, 7",
        "089, 89",
        "0, 0",
        "30.0, 30",
        "1e3, 1000"
    })
    void aNumberFieldGetsTheValueAndATextFieldTheSpelling(String written, int value) throws DocumentException {
        Fields fields = read("{number: %1$s, large: %1$s, text: %1$s, texts: {a.b/c: [x, %1$s]}}".formatted(written));

        assertThat(fields)
                .isEqualTo(new Fields(value, (long) value, written, Map.of("a.b/c", List.of("x", written)), null));
    }

    @ParameterizedTest
    @CsvSource({"yes, true", "On, true", "y, true", "NO, false", "off, false"})
    void aSwitchHasManySpellings(String written, boolean value) throws DocumentException {
        assertThat(read("{flag: %1$s, text: %1$s}".formatted(written)))
                .isEqualTo(new Fields(null, null, written, null, value));
    }

    @Test
    void aPortThatMayBeANameGetsTheValue() throws DocumentException {
        Document document = YamlFile.read("f", "port: 0x1F90".getBytes(UTF_8)).getFirst();

        assertThat(document.bind(TCPSocketAction.class).getPort().getIntVal()).isEqualTo(8080);
    }

    @Test
    void aQuotedNumberThatCouldBeOctalIsRefused() {
        assertThatThrownBy(() -> read("number: '0440'"))
                .hasMessage("f, line 1: number: write 0440 without quotes, or in decimal");
    }

    private static Fields read(String yaml) throws DocumentException {
        return YamlFile.read("f", yaml.getBytes(UTF_8)).getFirst().bind(Fields.class);
    }
}
