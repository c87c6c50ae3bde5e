package io.nodeplane.cri.csi;

import io.nodeplane.agent.host.Mounts;
import java.io.IOException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A path on which a driver has mounted a volume. */
final class MountPoint {
    private MountPoint() {}

    /** Throws unless the driver has left nothing there. */
    static void remove(Path target) throws IOException {
        if (Mounts.at(target).isPresent()) {
            throw new IOException(target + " is still mounted, and only its driver may unmount it");
        }
        try {
            Files.deleteIfExists(target);
        } catch (DirectoryNotEmptyException e) {
            throw new IOException("the driver has left files in " + target + "; move them away", e);
        }
    }
}
