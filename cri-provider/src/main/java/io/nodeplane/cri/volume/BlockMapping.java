package io.nodeplane.cri.volume;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.FileType;
import io.nodeplane.agent.host.KernelFiles;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.host.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/**
 * How one pod holds a block device, in the kubelet's layout.
 *
 * @param link in the pod's folder. It is made first and deleted last, and so records that there may be something to undo
 * @param bind a bind mount of the device, in the plugin's folder
 */
public record BlockMapping(Path link, Path bind) {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** Returns whether the link is new. The device need not exist yet. */
    public boolean linkTo(Path device) throws IOException {
        if (Files.isSymbolicLink(link) && Files.readSymbolicLink(link).equals(device)) {
            return false;
        }
        Directories.make(link.resolveSibling(""), 0750);
        boolean isNew = !Files.deleteIfExists(link);
        Files.createSymbolicLink(link, device);
        return isNew;
    }

    public MountedVolume map(Path device, boolean readOnly) throws IOException {
        if (!FileType.BLOCK_DEVICE.isOf(device)) {
            throw new IOException(device + " is not a block device");
        }
        if (Mounts.at(bind).isEmpty()) {
            Directories.make(bind.resolveSibling(""), 0750);
            if (!Files.exists(bind)) {
                Files.createFile(bind);
            }
            Mounts.bind(device, bind);
        }
        return new MountedVolume(link, readOnly, MountedVolume.Kind.BLOCK_DEVICE);
    }

    /** Leaves the link. */
    public void unmap() throws IOException {
        if (Mounts.at(bind).isPresent()) {
            releaseLoopDevices();
        }
        Mounts.unmount(bind);
        Files.deleteIfExists(bind);
    }

    /** A kubelet keeps the device open through a loop device, which would keep it busy for ever. */
    private void releaseLoopDevices() throws IOException {
        String backing = bind.toRealPath().toString();
        for (Path disk : Directories.list(Path.of("/sys/block"))) {
            if (KernelFiles.text(disk.resolve("loop/backing_file"))
                    .replace(" (deleted)", "")
                    .equals(backing)) {
                Programs.run(TIMEOUT, "losetup", "--detach", "/dev/" + Directories.nameOf(disk));
            }
        }
    }
}
