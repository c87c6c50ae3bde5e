package io.nodeplane.agent.host;

import java.io.IOException;
import java.nio.file.Path;
import java.util.OptionalLong;
import jnr.ffi.LibraryLoader;
import jnr.ffi.Platform;
import jnr.ffi.annotations.Out;
import jnr.ffi.types.u_int64_t;

/** The system calls that Java lacks. */
final class FileSyscalls {
    static final Calls CALLS =
            LibraryLoader.create(Calls.class).load(Platform.getNativePlatform().getStandardCLibraryName());

    private static final int AT_FDCWD = -100;
    private static final int AT_SYMLINK_NOFOLLOW = 0x100;
    private static final int STATX_BLOCKS = 0x400;

    /** The offset of stx_blocks in struct statx, counted in longs. */
    private static final int STX_BLOCKS = 6;

    private FileSyscalls() {}

    /** The bytes that a file takes of its disk, which for a sparse one are fewer than its length. */
    static OptionalLong allocated(Path file) {
        long[] fields = new long[32];
        return CALLS.statx(AT_FDCWD, file.toString(), AT_SYMLINK_NOFOLLOW, STATX_BLOCKS, fields) == 0
                ? OptionalLong.of(512 * fields[STX_BLOCKS])
                : OptionalLong.empty();
    }

    /** Returns the result of a call that has just been made, or throws its error. */
    static int check(int result, String what) throws IOException {
        if (result < 0) {
            throw new IOException("cannot " + what + ": "
                    + CALLS.strerror(jnr.ffi.Runtime.getRuntime(CALLS).getLastError()));
        }
        return result;
    }

    /** Public only because jnr-ffi implements it from another class loader. */
    public interface Calls {
        int mount(String source, String target, String type, @u_int64_t long flags, String options);

        int umount2(String target, int flags);

        int open(String path, int flags);

        int close(int descriptor);

        int statvfs(String path, @Out long[] fields);

        int statx(int directory, String path, int flags, int mask, @Out long[] fields);

        String strerror(int errno);
    }
}
