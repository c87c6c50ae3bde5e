package io.nodeplane.agent.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.task.Job;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DirectoriesTest {
    @TempDir
    Path folder;

    @Test
    void aTreeDeeperThanAnyPathIsNeitherHiddenNorKept() throws IOException {
        Path tree = Files.createDirectory(folder.resolve("volume"));
        for (int level = 0; level < 100; level++) {
            Path parent = Files.createDirectory(folder.resolve("parent"));
            Files.move(tree, parent.resolve("d".repeat(100)));
            Files.move(parent, tree);
        }

        assertThat(Directories.measure(tree).bytes()).isGreaterThanOrEqualTo(1L << 40);
        Directories.delete(tree);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aTreeMayGoWhileItIsMeasured() throws Exception {
        Path tree = folder.resolve("volume");
        Job churn = Job.start(() -> {
            for (int i = 0; i < 3000; i++) {
                Files.delete(Files.createDirectory(tree));
            }
        });

        while (!churn.hasEnded()) {
            assertThat(Directories.measure(tree).inodes()).isLessThanOrEqualTo(1);
        }
        churn.await();
    }

    @Test
    void linksAreNotFollowedAndHolesAreNotCounted() throws IOException {
        Path tree = Files.createDirectory(folder.resolve("volume"));
        Path outside =
                Files.write(Files.createDirectory(folder.resolve("outside")).resolve("data"), new byte[4 << 20]);
        Files.createSymbolicLink(tree.resolve("link"), outside.getParent());
        try (RandomAccessFile sparse =
                new RandomAccessFile(tree.resolve("sparse").toFile(), "rw")) {
            sparse.write(new byte[1 << 20]);
            sparse.setLength(1L << 30);
        }

        assertThat(Directories.measure(tree).bytes()).isBetween(1L << 20, 2L << 20);
        Directories.delete(tree);
        assertThat(outside).exists();
    }
}
