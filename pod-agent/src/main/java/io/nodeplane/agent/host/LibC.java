package io.nodeplane.agent.host;

import java.io.IOException;
import jnr.ffi.LibraryLoader;
import jnr.ffi.Platform;
import jnr.ffi.annotations.Out;
import jnr.ffi.types.u_int64_t;

/** The system calls that Java lacks. */
final class LibC {
    static final Calls CALLS =
            LibraryLoader.create(Calls.class).load(Platform.getNativePlatform().getStandardCLibraryName());

    private LibC() {}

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

        String strerror(int errno);
    }
}
