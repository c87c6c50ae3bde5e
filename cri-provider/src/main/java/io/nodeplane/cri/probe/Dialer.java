package io.nodeplane.cri.probe;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;

/** Reaches a host by the first of its addresses that works, as {@code localhost} may be served on {@code ::1} alone. */
final class Dialer {
    @FunctionalInterface
    interface Attempt<T> {
        T at(InetSocketAddress address) throws IOException, InterruptedException;
    }

    private Dialer() {}

    /** The lookup blocks, so this must not run on an event loop. The first address's failure is the one thrown. */
    static <T> T tryEach(String host, int port, Attempt<T> attempt) throws IOException, InterruptedException {
        return tryEach(List.of(InetAddress.getAllByName(host)), port, attempt);
    }

    static <T> T tryEach(List<InetAddress> addresses, int port, Attempt<T> attempt)
            throws IOException, InterruptedException {
        List<IOException> failures = new ArrayList<>();
        for (InetAddress address : addresses) {
            try {
                return attempt.at(new InetSocketAddress(address, port));
            } catch (IOException e) {
                if (!(e.getCause() instanceof SocketException)) {
                    throw e;
                }
                failures.add(e);
            }
        }
        throw failures.getFirst();
    }
}
