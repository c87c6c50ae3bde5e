package io.nodeplane.document;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Runs in a heap of 256 MiB. */
@Timeout(60)
class DocumentLimitsTest {
    @TempDir
    Path folder;

    @Test
    void aFileMayBeAsLargeAsTheLimitAndNoLarger() throws IOException {
        String document = "---\na: " + "x".repeat(1016) + "\n";
        Path file = write("", _ -> document, 32 << 10);
        assertThat(YamlFile.read(file)).hasSize(32 << 10);

        Files.writeString(file, "\n", StandardOpenOption.APPEND);
        assertRefused(file, "it is larger than 32 MiB");
    }

    @Test
    void theCostliestValuesReachTheirLimitBeforeTheHeapIsFull() throws IOException {
        assertRefused(
                write("", i -> "- \u0416" + (1_000_000_000_000_000L + i) + "\n", 1_550_000),
                "more than 1500000 values");
        assertRefused(write("", i -> "--- " + i + "\n", 1_550_000), "more than 1500000 values");
        assertRefused(write("", i -> "- &a" + i + " x\n", 1_000_000), "more than 100000 anchors");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a: ", "a: \"", "a: |\n  ", "a: &", "# ", ""})
    void aHugeValueIsRefused(String start) throws IOException {
        assertRefused(write(start, _ -> "x".repeat(1 << 20), 31), "longer than 2 MiB");
    }

    @Test
    void theLargestValueThatTheApiStoresIsRead() throws IOException {
        assertThat(YamlFile.readOne(write("a: ", _ -> "x".repeat(1 << 19), 3)).text("a"))
                .hasSize(3 << 19);
    }

    @Test
    void aliasesAreChargedWhatTheyStandFor() throws IOException {
        assertRefused(
                write("a0: &a0 [x]\n", i -> "a%d: &a%<d [*a%d, *a%<d]\n".formatted(i + 1, i), 50),
                "more than 1500000 values");
        assertRefused(
                write("a0: &a0 {}\n", i -> "a%d: &a%<d {<<: [*a%d, *a%<d]}\n".formatted(i + 1, i), 40),
                "more than 1500000 values");
        assertRefused(
                write("- &a " + "x".repeat(1 << 20) + "\n", _ -> "- *a\n", 40), "32 MiB once its aliases are expanded");
        assertRefused(
                write("a0: &a0 x\n", i -> "a%d: &a%<d [*a%d]\n".formatted(i + 1, i), 101),
                "nested more than 100 levels");
        assertRefused(write("&a {<<: *a}", _ -> "", 0), "nested in its own anchor");
    }

    @ParameterizedTest
    @ValueSource(strings = {"[", "{a: ", "- ", "? "})
    void deepNestingIsRefused(String level) throws IOException {
        assertRefused(write("", _ -> level, 1_000_000), "nested more than 100 levels");
    }

    @Test
    void anObjectHasALimitOfItsOwn() throws IOException {
        assertThat(YamlFile.readOne(write("", _ -> "- {}\n", 199_999)).bind(JsonNode.class))
                .hasSize(199_999);

        Document larger = YamlFile.readOne(write("", _ -> "- {}\n", 200_000));
        assertThatThrownBy(() -> larger.bind(JsonNode.class)).hasMessageContaining("more than 200000 values");
    }

    @Test
    void warningsDoNotFloodTheLog() throws IOException {
        record Known(String a) {}
        List<String> warnings = new ArrayList<>();

        assertThat(YamlFile.readOne(write("a: x\n", i -> "b" + i + ": x\n", 150_000))
                        .bindStrictly(Known.class, warnings::add))
                .isEqualTo(new Known("x"));
        assertThat(warnings).hasSize(100);
    }

    private static void assertRefused(Path file, String cause) {
        assertThatThrownBy(() -> YamlFile.read(file))
                .isInstanceOf(DocumentException.class)
                .hasMessageContaining(cause);
    }

    private Path write(String start, IntFunction<String> part, int parts) throws IOException {
        Path file = folder.resolve("file.yaml");
        try (Writer out = Files.newBufferedWriter(file)) {
            out.write(start);
            for (int i = 0; i < parts; i++) {
                out.write(part.apply(i));
            }
        }
        return file;
    }
}
