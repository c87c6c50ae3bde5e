package io.nodeplane.agent.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The kinds of file that Java's own attributes do not tell apart, under their {@code S_IF} numbers. */
public enum FileType {
    SOCKET(0140000),
    REGULAR_FILE(0100000),
    BLOCK_DEVICE(0060000),
    DIRECTORY(0040000),
    CHARACTER_DEVICE(0020000);

    private static final int S_IFMT = 0170000;

    private final int bits;

    FileType(int bits) {
        this.bits = bits;
    }

    /** Follows links. False if there is no such file. */
    public boolean isOf(Path file) throws IOException {
        return Files.exists(file) && (Directories.modeOf(file) & S_IFMT) == bits;
    }
}
