package io.nodeplane.netlink;

import java.nio.ByteBuffer;
import java.util.function.LongSupplier;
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

    static final int AF_NETLINK = 16;
    static final int SOCK_RAW = 3;
    private static final int SOCK_CLOEXEC = 0x80000;
    private static final int SOCKADDR_NL_SIZE = 12;

    private LibC() {}

    static int socket(int domain, int type, int protocol) throws NetlinkException {
        return (int) call("open a socket", () -> CALLS.socket(domain, type | SOCK_CLOEXEC, protocol));
    }

    /** Gives a netlink socket its port ID, or any free one for 0, and joins the groups whose bits are set. */
    static void bind(int socket, int port, int groups) throws NetlinkException {
        ByteBuffer address = Request.hostOrder(SOCKADDR_NL_SIZE)
                .putShort(0, (short) AF_NETLINK)
                .putInt(4, port)
                .putInt(8, groups);
        call("bind a netlink socket", () -> CALLS.bind(socket, address, SOCKADDR_NL_SIZE));
    }

    /** The error of this thread's last call. */
    static int errno() {
        return jnr.ffi.Runtime.getRuntime(CALLS).getLastError();
    }

    /** Repeats a call that a signal interrupts, and throws its error. */
    static long call(String action, LongSupplier systemCall) throws NetlinkException {
        while (true) {
            long result = systemCall.getAsLong();
            if (result >= 0) {
                return result;
            }
            int errno = errno();
            if (errno != Errno.EINTR) {
                throw new NetlinkException(action, errno, "");
            }
        }
    }

    /** Public only because jnr-ffi implements it from another class loader. */
    public interface Calls {
        int socket(int domain, int type, int protocol);

        int bind(int socket, @In ByteBuffer address, int length);

        int getsockopt(int socket, int level, int option, ByteBuffer value, ByteBuffer length);

        int setsockopt(int socket, int level, int option, @In ByteBuffer value, int length);

        @ssize_t
        long send(int socket, @In ByteBuffer data, @size_t long length, int flags);

        @ssize_t
        long recv(int socket, @Out ByteBuffer data, @size_t long length, int flags);

        int close(int descriptor);
    }
}
