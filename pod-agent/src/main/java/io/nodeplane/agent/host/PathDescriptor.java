package io.nodeplane.agent.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Holds on to one file, whatever happens to its path afterwards. */
public final class PathDescriptor implements AutoCloseable {
    private static final int O_PATH = 0x200000;
    private static final int O_CLOEXEC = 0x80000;

    private final int descriptor;

    /** Follows links, and opens nothing: a pipe or a device notices no reader. */
    public PathDescriptor(Path file) throws IOException {
        descriptor = FileSyscalls.check(
                FileSyscalls.CALLS.open(file.toString(), O_PATH | O_CLOEXEC), "open " + file.getFileName());
    }

    /** A path that leads to this same file, even after a rename. */
    public Path pinned() {
        return Path.of("/proc/self/fd/" + descriptor);
    }

    public Path location() throws IOException {
        return Files.readSymbolicLink(pinned());
    }

    @Override
    public void close() {
        FileSyscalls.CALLS.close(descriptor);
    }
}
