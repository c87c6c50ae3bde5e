package io.nodeplane.document;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import jnr.ffi.LibraryLoader;
import jnr.ffi.Platform;
import jnr.ffi.annotations.Variadic;

/**
 * Proves that nobody is writing a file.
 *
 * <p>The kernel grants a read lease only while no process has the file open for writing, and makes a new writer wait
 * until the lease is closed. It grants none on another user's file without CAP_LEASE, and cannot know the writers of a
 * network file system. In those cases, a file counts as finished once it has not changed for a while.
 */
final class ReadLease implements AutoCloseable {
    static final Duration QUIET = Duration.ofSeconds(2);

    private static final Calls CALLS =
            LibraryLoader.create(Calls.class).load(Platform.getNativePlatform().getStandardCLibraryName());

    private static final int O_RDONLY = 0;
    private static final int O_NONBLOCK = 0x800;
    private static final int O_CLOEXEC = 0x80000;
    private static final int F_SETSIG = 10;
    private static final int F_SETLEASE = 1024;
    private static final int F_RDLCK = 0;
    private static final int SIGURG = 23;
    private static final int EAGAIN = 11;

    private final Path file;
    private final int descriptor;

    /** A file that cannot be opened is left for the reader to explain. */
    ReadLease(Path file) {
        this.file = file;
        this.descriptor = CALLS.open(file.toString(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }

    /** Returns a path that leads to this same file, whatever is renamed meanwhile. */
    Path acquire() throws IOException {
        if (descriptor < 0) {
            return file;
        }
        Path pinned = Path.of("/proc/self/fd/" + descriptor);
        // A waiting writer makes the kernel signal us. The default, SIGIO, would end the process; SIGURG is ignored.
        if (CALLS.fcntl(descriptor, F_SETSIG, SIGURG) == 0 && CALLS.fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0) {
            return pinned;
        }
        if (jnr.ffi.Runtime.getRuntime(CALLS).getLastError() == EAGAIN && !isRemote()) {
            throw new UnfinishedFileException(file, "a program has it open for writing");
        }
        if (YamlFile.changedWithin(QUIET, pinned)) {
            throw new UnfinishedFileException(file, "it changed less than " + QUIET.toSeconds() + " s ago");
        }
        return pinned;
    }

    @Override
    public void close() {
        if (descriptor >= 0) {
            CALLS.close(descriptor);
        }
    }

    /** Network file systems answer EAGAIN whenever the server has not delegated the file, even with no writer. */
    private boolean isRemote() {
        try {
            return Files.getFileStore(file).type().matches("nfs.*|cifs|smb.*");
        } catch (IOException _) {
            return false;
        }
    }

    /** Public only because jnr-ffi implements it from another class loader. */
    public interface Calls {
        int open(String path, int flags);

        @Variadic(fixedCount = 2)
        int fcntl(int descriptor, int command, int argument);

        int close(int descriptor);
    }
}
