package io.nodeplane.netlink;

import java.nio.ByteBuffer;
import jnr.ffi.LibraryLoader;
import jnr.ffi.Platform;
import jnr.ffi.annotations.In;
import jnr.ffi.annotations.Out;
import jnr.ffi.types.size_t;
import jnr.ffi.types.ssize_t;

/** The C library's socket calls. */
final class LibC {
    static final Calls CALLS =
            LibraryLoader.create(Calls.class).load(Platform.getNativePlatform().getStandardCLibraryName());

    private LibC() {}

    /** The error of this thread's last call. */
    static int errno() {
        return jnr.ffi.Runtime.getRuntime(CALLS).getLastError();
    }

    /** Public only because jnr-ffi implements it from another class loader. */
    public interface Calls {
        int socket(int domain, int type, int protocol);

        int setsockopt(int socket, int level, int option, @In ByteBuffer value, int length);

        @ssize_t
        long send(int socket, @In ByteBuffer data, @size_t long length, int flags);

        @ssize_t
        long recv(int socket, @Out ByteBuffer data, @size_t long length, int flags);

        int close(int descriptor);
    }
}
