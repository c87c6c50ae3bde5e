package io.nodeplane.cri.csi;

import io.nodeplane.agent.host.Directories;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * Where a volume is staged for all of its pods.
 *
 * @param dataFolder holds its {@link VolumeData}
 * @param scaffolding the other folders that go with it, the deepest first
 */
record Staging(Path path, Path dataFolder, List<Path> scaffolding) {
    Optional<VolumeId> recorded() throws IOException {
        return VolumeData.readFrom(dataFolder, path);
    }

    /** Fails, and leaves the record, while the path is still mounted or holds anything. */
    void remove() throws IOException {
        MountPoint.remove(path);
        VolumeData.deleteFrom(dataFolder);
        Directories.deleteIfEmpty(dataFolder);
        for (Path folder : scaffolding) {
            Directories.deleteIfEmpty(folder);
        }
    }
}
