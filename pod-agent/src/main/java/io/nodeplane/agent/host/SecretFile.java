package io.nodeplane.agent.host;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;

/** Writes a file that only root can read, in one step, so that a crash leaves the old content or the new. */
public final class SecretFile {
    private SecretFile() {}

    public static void write(Path file, String text) throws IOException {
        Path folder = file.toAbsolutePath().resolveSibling("");
        Directories.make(folder, 0700);
        Path draft = draftOf(file);
        Files.deleteIfExists(draft);
        Files.createFile(draft, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        Files.writeString(draft, text, StandardOpenOption.WRITE, StandardOpenOption.SYNC);
        Files.move(draft, file, ATOMIC_MOVE);
    }

    /** Deletes the file, and what a crash has left of a write. */
    public static void delete(Path file) throws IOException {
        Files.deleteIfExists(draftOf(file));
        Files.deleteIfExists(file);
    }

    private static Path draftOf(Path file) {
        return file.resolveSibling("." + Directories.nameOf(file) + ".tmp");
    }
}
