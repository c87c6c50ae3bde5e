package io.nodeplane.core.source;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;

public final class ServiceFileProperties {
    private ServiceFileProperties() {}

    /** A second reading must not look like a change. */
    public static void read(Path path) {
        ManifestFile file = new ManifestFile(
                path,
                "a",
                complaint -> assertThat(complaint).startsWith(path.toString()).doesNotContain("\n"));
        file.reload();
        var first = file.objects();
        file.reload();
        assertThat(file.objects()).isEqualTo(first);
    }
}
