package io.nodeplane.agent.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** How full one file system is. If it does not count inodes, the inode figures are zero. */
public record FilesystemStats(long id, long capacity, long available, long used, long inodes, long inodesFree) {
    // Positions in struct statvfs, which on 64-bit Linux starts with longs only.
    private static final int F_FRSIZE = 1;
    private static final int F_BLOCKS = 2;
    private static final int F_BFREE = 3;
    private static final int F_BAVAIL = 4;
    private static final int F_FILES = 5;
    private static final int F_FFREE = 6;

    public static FilesystemStats of(Path path) throws IOException {
        long[] fields = new long[32];
        FileSyscalls.check(FileSyscalls.CALLS.statvfs(path.toString(), fields), "measure the file system of " + path);
        long block = fields[F_FRSIZE];
        return new FilesystemStats(
                (long) Files.getAttribute(path, "unix:dev"),
                fields[F_BLOCKS] * block,
                fields[F_BAVAIL] * block,
                (fields[F_BLOCKS] - fields[F_BFREE]) * block,
                fields[F_FILES],
                fields[F_FFREE]);
    }
}
