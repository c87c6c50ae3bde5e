package io.nodeplane.cri.volume;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.projection.ProjectedFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AtomicFolderTest {

    @TempDir
    Path folder;

    /** Operators move {@code /var/lib/kubelet} to a larger disk and leave a link. */
    @Test
    void thePodsGroupMayReadItsFilesWhenTheRootDirectoryIsALink() throws IOException {
        Path disk = Files.createDirectory(folder.resolve("disk"));
        Path volume = Files.createDirectory(
                Files.createSymbolicLink(folder.resolve("kubelet"), disk).resolve("keys"));
        ProjectedFiles content = new ProjectedFiles();
        content.add("deep/token", new byte[1], 0600, (int) Files.getAttribute(volume, "unix:uid"));

        new AtomicFolder(volume, OptionalLong.of((int) Files.getAttribute(volume, "unix:gid"))).write(content);

        assertThat(Directories.modeOf(volume.resolve("deep/token")) & 07777).isEqualTo(0640);
        assertThat(Directories.modeOf(volume.resolve("deep")) & 07777).isEqualTo(02755);
    }
}
