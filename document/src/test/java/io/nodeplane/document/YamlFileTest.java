package io.nodeplane.document;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class YamlFileTest {
    @TempDir
    Path folder;

    @Test
    void aWriterThatComesDuringAReadingWaitsAndDoesNotEndTheProcess() throws Exception {
        Path file = Files.writeString(folder.resolve("a.yaml"), "a: old");
        FutureTask<Path> writer = new FutureTask<>(() -> Files.writeString(file, "a: new"));
        try (ReadLease lease = new ReadLease(file)) {
            Path held = lease.acquire();
            Thread.ofPlatform().start(writer);
            await().during(Duration.ofMillis(500)).until(() -> !writer.isDone());
            assertThat(Files.readString(held)).isEqualTo("a: old");
        }
        assertThat(YamlFile.readOne(writer.get()).text("a")).isEqualTo("new");
    }

    @Test
    void aStartDoesNotWaitForAWriterThatHasLongBeenSilent() throws IOException {
        Path file = folder.resolve("a.yaml");
        try (OutputStream writer = Files.newOutputStream(file)) {
            writer.write("a: b".getBytes(UTF_8));
            Files.setLastModifiedTime(file, FileTime.from(Instant.now().minusSeconds(61)));

            assertThat(YamlFile.readOne(file).text("a")).isEqualTo("b");
            assertThatThrownBy(() -> YamlFile.read(file)).isInstanceOf(UnfinishedFileException.class);
        }
    }

    /** The kernel leases only regular files. */
    @Test
    void whereThereIsNoLeaseAQuietTimeCounts() throws IOException {
        try (ReadLease lease = new ReadLease(
                Files.setLastModifiedTime(folder, FileTime.from(Instant.now().plusSeconds(1))))) {
            assertThatThrownBy(lease::acquire).hasMessageEndingWith("it changed less than 2 s ago");
            Files.setLastModifiedTime(folder, FileTime.from(Instant.now().minusSeconds(3)));
            assertThat(lease.acquire().toRealPath()).isEqualTo(folder.toRealPath());
        }
    }

    @Test
    void mergesReachThroughMerges() throws IOException {
        Document document = read("x: &x {a: far, b: far}\ny: &y {<<: *x, b: near}\n<<: [*y, {a: later, c: later}]")
                .getFirst();

        assertThat(Stream.of("a", "b", "c").map(document::text)).containsExactly("far", "near", "later");
    }

    @Test
    void joinedFilesKeepTheirFirstFields() throws IOException {
        assertThat(read("\uFEFFa: 1\n---\n\uFEFFa: 2\n"))
                .extracting(document -> document.text("a"))
                .containsExactly("1", "2");
        assertThatThrownBy(() -> read("\uFEFFa: 1\n\uFEFF---\na: 2\n"))
                .hasMessageContaining("line 2 holds a byte order mark");
    }

    @Test
    void bytesThatAreNoTextAreNamedWithTheirLine() {
        assertThatThrownBy(() -> YamlFile.read("file", "a: b\r\nc: caf\u00e9\r\n".getBytes(ISO_8859_1)))
                .hasMessage("file, line 2: this is not UTF-8 text; save the file as UTF-8");
        assertThatThrownBy(() -> read("a: b\n\nc: \u0001"))
                .hasMessage("file, line 3: the character U+0001 is not allowed");
    }

    @Test
    void utf16WithoutAByteOrderMarkIsRefusedWithTheRemedy() {
        assertThatThrownBy(() -> YamlFile.read("file", "a: b".getBytes(StandardCharsets.UTF_16LE)))
                .hasMessageEndingWith("save the file as UTF-8");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a: \"\\UFFFFFFFF\"", "a: \"\\x", "%YAML 9.9\n---\na", "a: !%zz b", "[a]: b", "<<: text"})
    void whateverIsWrongIsSaidInOneLine(String text) {
        assertThatThrownBy(() -> read(text))
                .isInstanceOf(DocumentException.class)
                .hasMessageMatching("file, line 1: .+");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a: b\nc:\u00A0d\ne: f", "a:\n\u00A0\u00A0b: c", "a: b\nc:\u00A0d"})
    void aNoBreakSpaceIsNamed(String text) {
        assertThatThrownBy(() -> read(text)).hasMessageMatching(".*line 2.* holds a no-break space.*");
    }

    private static List<Document> read(String text) throws DocumentException {
        return YamlFile.read("file", text.getBytes(UTF_8));
    }
}
