package io.nodeplane.cri.volume;

import io.nodeplane.agent.host.Mounts;
import java.io.IOException;
import java.nio.file.Path;

/** A volume that is ready on the host. */
public record MountedVolume(Path path, boolean readOnly, Kind kind) {
    public enum Kind {
        /** The agent made it for this pod, and so may have it relabelled for SELinux. */
        OWN,
        HOST_PATH,
        /** Any access to it may hang, as its disk or server may be gone. */
        MOUNTED,
        /** The same, on a file system that keeps SELinux labels. */
        MOUNTED_WITH_LABELS,
        BLOCK_DEVICE
    }

    /** For what a plugin has mounted on the path. */
    public static MountedVolume at(Path path, boolean readOnly) throws IOException {
        boolean labels = !readOnly
                && Mounts.at(path)
                        .filter(mount -> mount.options().contains("seclabel")
                                && !mount.type().startsWith("nfs"))
                        .isPresent();
        return new MountedVolume(path, readOnly, labels ? Kind.MOUNTED_WITH_LABELS : Kind.MOUNTED);
    }

    public boolean mayHang() {
        return kind == Kind.MOUNTED || kind == Kind.MOUNTED_WITH_LABELS;
    }

    public boolean mayBeRelabelled() {
        return kind == Kind.OWN || kind == Kind.MOUNTED_WITH_LABELS;
    }

    MountedVolume asReadOnly() {
        return new MountedVolume(path, true, kind);
    }
}
