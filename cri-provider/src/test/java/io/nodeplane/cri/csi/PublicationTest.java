package io.nodeplane.cri.csi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.nodeplane.agent.host.PodFolders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is deleted after a driver has said that it has unpublished. */
class PublicationTest {
    private static final VolumeId ID = new VolumeId("lab.test", "disk");

    @TempDir
    Path root;

    @Test
    void filesThatADriverHasLeftStayAndSoDoesTheRecord() throws IOException {
        Publication publication = new Publication.FileSystem(root.resolve("volume"));
        publication.record(VolumeData.of(ID));
        Path file =
                Files.writeString(Files.createDirectory(publication.target()).resolve("data"), "kept");

        assertThatIOException().isThrownBy(publication::remove).withMessageContaining("has left files");

        assertThat(file).hasContent("kept");
        assertThat(publication.recorded()).contains(ID);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "{\"driverName\":", "{}", "null"})
    void aDamagedRecordOfWhatIsNotMountedKeepsNoPodFromGoing(String text) throws IOException {
        Path folder = Files.createDirectory(root.resolve("volume"));
        Files.writeString(folder.resolve("vol_data.json"), text);
        Publication publication = new Publication.FileSystem(folder);

        assertThat(publication.recorded()).isEmpty();
        publication.remove();

        assertThat(folder).doesNotExist();
    }

    @Test
    void aDeviceThatAKubeletHasPublishedIsFoundWithoutItsLink() throws IOException {
        CsiFolders folders = new CsiFolders(new PodFolders(root, root, root));
        Publication.Block block = folders.block("uid", "disk");
        Files.createFile(Files.createDirectories(block.target().getParent()).resolve("uid"));

        assertThat(folders.publicationsOf("uid")).containsExactly(block);
        assertThat(folders.publicationsOf("other")).isEmpty();
    }
}
