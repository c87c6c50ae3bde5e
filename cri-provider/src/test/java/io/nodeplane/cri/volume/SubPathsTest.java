package io.nodeplane.cri.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.agent.host.PathDescriptor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SubPathsTest {
    @TempDir
    Path folder;

    private Path volume;

    @BeforeEach
    void plantLinks() throws IOException {
        volume = Files.createDirectories(folder.toRealPath().resolve("volume"));
        Files.createDirectories(volume.resolve("real"));
        Files.createDirectories(folder.resolve("volume-next-door"));
        Files.createSymbolicLink(volume.resolve("inside"), Path.of("real"));
        Files.createSymbolicLink(volume.resolve("up"), Path.of(".."));
        Files.createSymbolicLink(volume.resolve("absolute"), folder);
        Files.createSymbolicLink(volume.resolve("sibling"), Path.of("../volume-next-door"));
        Files.createSymbolicLink(volume.resolve("dangling"), Path.of("../made"));
    }

    @Test
    void linksWithinTheVolumeAreFollowedAndWhatIsMissingIsMade() throws IOException {
        try (PathDescriptor opened = SubPaths.open(volume, "./inside/a/b/")) {
            assertThat(opened.location()).isEqualTo(volume.resolve("real/a/b")).isDirectory();
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"up", "up/made", "absolute/made", "sibling", "dangling", "../made", "real/../../made", "/made"})
    void nothingOutsideIsOpenedOrMade(String subPath) {
        assertThatThrownBy(() -> SubPaths.open(volume, subPath).close()).isInstanceOf(IOException.class);

        assertThat(folder.resolve("made")).doesNotExist();
    }
}
