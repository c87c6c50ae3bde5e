package io.nodeplane.cri.volume;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.PathDescriptor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Makes the place in a read-only volume where another mount goes. The runtime cannot, as it sees the volume read-only. */
public final class MountPoints {
    private MountPoints() {}

    /** The path is relative to the volume. A file is mounted on a file, and anything else on a directory. */
    public static void make(Path volume, Path path, boolean forDirectory) throws IOException {
        if (!forDirectory && Files.isRegularFile(volume.resolve(path))) {
            return; // Leave it: it may be a key that other containers read.
        }
        Path top = volume.resolve(path.getName(0));
        // This link points into a projected volume's current version, so the next update would remove the mount.
        if (AtomicFolder.isVisibleName(top)) {
            Files.delete(top);
        }
        Path folder = forDirectory ? path : path.resolveSibling("");
        try (PathDescriptor parent = SubPaths.open(volume, folder.toString())) {
            Path file = parent.pinned().resolve(Directories.nameOf(path));
            if (!forDirectory && !Files.exists(file, NOFOLLOW_LINKS)) {
                Files.createFile(file);
            }
        }
    }
}
