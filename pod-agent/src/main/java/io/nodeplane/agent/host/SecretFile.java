package io.nodeplane.agent.credential;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import io.nodeplane.agent.host.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;

/** Writes a file that only root can read, in one step, so that a crash leaves the old content or the new. */
final class SecretFile {
    private SecretFile() {}

    static void write(Path file, String text) throws IOException {
        Path folder = file.toAbsolutePath().resolveSibling("");
        Directories.make(folder, 0700);
        Path draft = folder.resolve("." + Directories.nameOf(file) + ".tmp");
        Files.deleteIfExists(draft);
        Files.createFile(draft, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        Files.writeString(draft, text, StandardOpenOption.WRITE, StandardOpenOption.SYNC);
        Files.move(draft, file, ATOMIC_MOVE);
    }
}
