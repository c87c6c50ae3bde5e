package io.nodeplane.netlink;

import java.nio.ByteBuffer;
import java.util.Optional;

/** The notifications of one multicast group. They wait in the kernel until they are drained. Not thread-safe. */
public final class Subscription implements AutoCloseable {
    private static final int BUFFER_SIZE = 8 << 20;

    @FunctionalInterface
    public interface Listener {
        /** {@code port} is that of the socket whose request caused the notification. */
        void accept(int type, int port, Reply message) throws NetlinkException;
    }

    private final KernelSocket socket;

    public Subscription(int protocol, int group) throws NetlinkException {
        socket = new KernelSocket(protocol);
        try {
            socket.subscribe(group, BUFFER_SIZE);
        } catch (NetlinkException e) {
            socket.close();
            throw e;
        }
    }

    /** Hands over all that has arrived, without waiting. Returns false if the kernel had to drop some. */
    public boolean drain(Listener listener) throws NetlinkException {
        boolean complete = true;
        while (true) {
            try {
                Optional<ByteBuffer> datagram = socket.poll();
                if (datagram.isEmpty()) {
                    return complete;
                }
                for (Frame frame : Frame.split(datagram.get())) {
                    listener.accept(frame.type(), frame.port(), frame.body());
                }
            } catch (NetlinkException e) {
                if (e.errno() != Errno.ENOBUFS) {
                    throw e;
                }
                complete = false;
            }
        }
    }

    @Override
    public void close() {
        socket.close();
    }
}
