package io.nodeplane.agent.server;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.util.concurrent.Semaphore;

/** Lets only a few of a port's connections at a time send a large request, since all together would fill the heap. */
final class LargeRequests extends ChannelInboundHandlerAdapter {
    static final int AT_ONCE = 16;
    private static final int SMALL = 16 << 10;

    private final Semaphore places;
    private long received;
    private boolean hasPlace;

    LargeRequests(Semaphore places) {
        this.places = places;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) throws IOException {
        ByteBuf bytes = (ByteBuf) message;
        received += bytes.readableBytes();
        if (received > SMALL && !hasPlace) {
            hasPlace = places.tryAcquire();
            if (!hasPlace) {
                bytes.release();
                throw new IOException("too many large requests");
            }
        }
        context.fireChannelRead(bytes);
    }

    /** Happens when the request is complete, or the connection closes. */
    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        if (hasPlace) {
            places.release();
        }
    }
}
