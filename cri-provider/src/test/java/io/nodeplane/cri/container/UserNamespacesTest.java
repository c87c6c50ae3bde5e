package io.nodeplane.cri.container;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.PodFolders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UserNamespacesTest {
    @TempDir
    Path root;

    @Test
    void aRangeSurvivesARestartAndIsFreeOnceItsPodHasGone() throws IOException {
        assertThat(List.of(firstIdOf("a"), firstIdOf("b"), firstIdOf("a"))).containsExactly(65_536, 131_072, 65_536);

        Directories.delete(root.resolve("pods/a"));

        assertThat(firstIdOf("c")).isEqualTo(65_536);
    }

    @Test
    void rangesComeFromTheSubordinateIdsOfTheUserKubelet() throws IOException {
        for (String file : List.of("subuid", "subgid")) {
            Files.writeString(root.resolve(file), "other:100000:65536\r\nkubelet:655360:65536\r\n");
        }

        assertThat(firstIdOf("a")).isEqualTo(655_360);
        assertThatIOException().isThrownBy(() -> firstIdOf("b")).withMessageContaining("no range");
    }

    private int firstIdOf(String pod) throws IOException {
        return new UserNamespaces(new PodFolders(root, root.resolve("logs"), root.resolve("links")), 65_536, root)
                .of(pod)
                .getHostId();
    }
}
