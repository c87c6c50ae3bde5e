package io.nodeplane.http;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.function.LongConsumer;

/** Stands ahead of the HTTP decoder, and estimates how much of the heap the decoder needs for what has arrived. */
public final class RequestMeter extends ChannelInboundHandlerAdapter {
    /** A line is buffered, copied and turned into a string. */
    private static final int COPIES = 3;

    /** Each header becomes several objects, so many tiny ones cost far more than their bytes. */
    private static final int BYTES_FOR_A_LINE = 128;

    private final LongConsumer onGrowth;
    private long estimate;

    public RequestMeter(LongConsumer onGrowth) {
        this.onGrowth = onGrowth;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (message instanceof ByteBuf bytes) {
            for (int i = bytes.readerIndex(); i < bytes.writerIndex(); i++) {
                estimate += bytes.getByte(i) == '\n' ? BYTES_FOR_A_LINE : COPIES;
            }
            onGrowth.accept(estimate);
        }
        context.fireChannelRead(message);
    }

    /** Starts over for the next request. */
    void reset() {
        estimate = 0;
    }
}
