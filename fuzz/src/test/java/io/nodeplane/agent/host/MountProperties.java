package io.nodeplane.agent.host;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;

public final class MountProperties {
    private MountProperties() {}

    public static void aMountPointComesBack(String name) {
        String point = "/" + name.replace("\0", "");
        String escaped = point.replace("\\", "\\134")
                .replace(" ", "\\040")
                .replace("\t", "\\011")
                .replace("\n", "\\012");
        assertThat(Mounts.parse("36 35 0:1 / " + escaped + " rw shared:1 - tmpfs none rw,size=1k"))
                .isEqualTo(new Mounts.Entry(Path.of(point), "tmpfs", List.of("rw", "size=1k")));
    }
}
