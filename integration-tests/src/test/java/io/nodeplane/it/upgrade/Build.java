package io.nodeplane.it.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import java.nio.file.Path;
import java.util.List;

/** A distribution of nodeplane: this tree's, or a release's. */
public record Build(String name, Path home) {
    /** For {@code @MethodSource}, to run a test once for each release. */
    public static final String RELEASES = "io.nodeplane.it.upgrade.Build#releases";

    public static Build current() {
        return new Build(
                "the current build",
                Path.of(Shell.variable("NODEPLANE_BIN")).getParent().getParent());
    }

    public static List<Build> releases() {
        return Scratch.read(Path.of("integration-tests/releases.txt"))
                .lines()
                .filter(line -> !line.isEmpty() && !line.startsWith("#"))
                .map(line -> line.split(" ", -1))
                .map(words -> release(words[0], words[1]))
                .toList();
    }

    public Path launcher() {
        return home.resolve("bin/nodeplane");
    }

    @Override
    public String toString() {
        return name;
    }

    private static Build release(String formatVersion, String commit) {
        Build release =
                new Build("the release of format " + formatVersion, Path.of(Shell.variable("LAB_RELEASES"), commit));
        assertThat(release.launcher())
                .withFailMessage("%s is not built; run scripts/lib/build-releases", release)
                .isExecutable();
        return release;
    }
}
