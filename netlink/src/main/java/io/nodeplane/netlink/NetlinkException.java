package io.nodeplane.netlink;

import java.io.IOException;

/** A refusal by the kernel, or a failure to talk to it. Keeps the errno and the kernel's own explanation. */
public final class NetlinkException extends IOException {
    private final int errno;

    /**
     * @param action what was tried, as in "delete a conntrack entry"
     * @param explanation the kernel's own text, or empty
     */
    public NetlinkException(String action, int errno, String explanation) {
        super("cannot " + action + ": " + Errno.describe(errno) + (explanation.isEmpty() ? "" : ": " + explanation));
        this.errno = errno;
    }

    static NetlinkException malformed(String what) {
        return new NetlinkException("read the kernel's answer", Errno.EBADMSG, what);
    }

    public int errno() {
        return errno;
    }
}
