package io.nodeplane.http;

import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.List;

/** A listener that can leave a shared port without resetting the clients that the kernel has queued for it. */
final class ListeningSocket extends NioServerSocketChannel {
    /** The kernel's usual limit on the queue. */
    private static final int MOST_QUEUED = 4096;

    /** Call on the event loop, once the selector has let go of it: until then Java would put the close off. */
    void acceptAllAndClose() {
        List<Object> clients = new ArrayList<>();
        try (ServerSocketChannel _ = javaChannel()) {
            for (int accepted = 1; accepted > 0 && clients.size() < MOST_QUEUED; ) {
                accepted = doReadMessages(clients);
            }
        } catch (Exception e) {
            pipeline().fireExceptionCaught(e);
        }
        clients.forEach(pipeline()::fireChannelRead);
    }
}
