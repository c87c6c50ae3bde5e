package io.nodeplane.netlink;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalInt;

/** A lock that one process in a network namespace can hold, until it releases it or ends. It is a netlink socket's address. */
public final class NamespaceLock {
    private final int number;
    private OptionalInt held = OptionalInt.empty();

    /** The number must be above every process id, which sockets take by default. */
    public NamespaceLock(int number) {
        this.number = number;
    }

    /** Whether any process holds the lock. Checking does not take it, even for a moment. */
    public boolean isHeld() throws IOException {
        // The second and third columns are the protocol and the address.
        return Files.readAllLines(Path.of("/proc/net/netlink")).stream()
                .anyMatch(line -> line.matches("\\S+ +" + Netlink.NETLINK_ROUTE + " +" + number + " .*"));
    }

    /** Says whether this process now holds the lock. */
    public synchronized boolean tryAcquire() throws NetlinkException {
        if (held.isPresent()) {
            return true;
        }
        int socket = LibC.socket(LibC.AF_NETLINK, LibC.SOCK_RAW, Netlink.NETLINK_ROUTE);
        try {
            LibC.bind(socket, number, 0);
            held = OptionalInt.of(socket);
            return true;
        } catch (NetlinkException e) {
            LibC.CALLS.close(socket);
            if (e.errno() == Errno.EADDRINUSE) {
                return false;
            }
            throw e;
        }
    }

    public synchronized void release() {
        held.ifPresent(LibC.CALLS::close);
        held = OptionalInt.empty();
    }
}
