package io.nodeplane.agent.volume;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.PathDescriptor;
import java.io.IOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import org.jspecify.annotations.Nullable;

/** Gives a volume to the pod's fsGroup. */
record FsGroup(long group, boolean readOnly) {
    private static final int SETGID_AND_SEARCH = 02110;

    /** The root goes last, so that {@link #holdsAtRoot} is true only of a finished tree. */
    void apply(Path root) throws IOException {
        Path tree = root.toRealPath(); // PathDescriptor.location() is a real path too.
        Files.walkFileTree(tree, new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) throws IOException {
                return attributes.isSymbolicLink() ? FileVisitResult.CONTINUE : give(file, access());
            }

            @Override
            public FileVisitResult postVisitDirectory(Path directory, @Nullable IOException failure)
                    throws IOException {
                return give(directory, access() | SETGID_AND_SEARCH);
            }

            // Another pod may be writing here, and could swap any name for a link that leads out.
            private FileVisitResult give(Path file, int bits) throws IOException {
                try (PathDescriptor handle = new PathDescriptor(file)) {
                    if (handle.location().startsWith(tree)) {
                        int mode = Directories.modeOf(handle.pinned());
                        Files.setAttribute(handle.pinned(), "unix:gid", (int) group);
                        Directories.setMode(handle.pinned(), mode | bits);
                    }
                }
                return FileVisitResult.CONTINUE;
            }
        });
    }

    boolean holdsAtRoot(Path tree) throws IOException {
        int bits = access() | SETGID_AND_SEARCH;
        return (int) Files.getAttribute(tree, "unix:gid") == group && (Directories.modeOf(tree) & bits) == bits;
    }

    private int access() {
        return readOnly ? 0440 : 0660;
    }
}
