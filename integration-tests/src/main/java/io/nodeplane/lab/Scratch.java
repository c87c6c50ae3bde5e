package io.nodeplane.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.stream.Stream;

/** Files of a run. They live on the seal's own {@code /run}, and vanish with it. */
public final class Scratch {
    private Scratch() {}

    public static Path folder(String purpose) {
        Shell.variable("NODEPLANE_SEALED");
        try {
            return Files.createTempDirectory(Path.of("/run"), purpose);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Replaces the file in one step. */
    public static Path write(Path file, String text) {
        try {
            Path draft = Files.writeString(file.resolveSibling(".draft-" + file.getFileName()), text);
            return Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static Path script(Path file, String body) {
        if (!write(file, "#!/bin/sh\n" + body + "\n").toFile().setExecutable(true)) {
            throw new IllegalStateException("cannot make " + file + " executable");
        }
        return file;
    }

    /** The names in a folder, sorted. Empty if there is no such folder. */
    public static List<String> list(Path folder) {
        String[] names = folder.toFile().list();
        return names == null ? List.of() : Stream.of(names).sorted().toList();
    }

    /** Empty if there is no such file. */
    public static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException e) {
            if (!Files.exists(file) || e instanceof NoSuchFileException) {
                return "";
            }
            throw new UncheckedIOException(e);
        }
    }
}
