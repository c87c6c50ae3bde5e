package io.nodeplane.agent.server;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ChannelOutputShutdownEvent;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Writes what one end of a stream sends to the other end, and reads only while that end keeps up. */
final class Pipe extends ChannelInboundHandlerAdapter {
    /** How long a peer has to read what the kernel holds for it, and to hang up. */
    private static final Duration LINGER = Duration.ofMinutes(10);

    /** All streams share one thread. At Netty's usual megabyte a turn, a few busy ones keep a new one from starting. */
    static final RecvByteBufAllocator SHORT_TURNS =
            new AdaptiveRecvByteBufAllocator(64, 1024, 32 << 10).maxMessagesPerRead(1);

    private final Channel other;
    private boolean active;

    Pipe(Channel other) {
        this.other = other;
    }

    /** Whether nothing has been read since the last call, for a reason other than backpressure from the other end. */
    boolean hasPaused() {
        boolean paused = !active && other.isWritable();
        active = !other.isWritable();
        return paused;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        active = true;
        if (message instanceof ByteBuf && takesBytes(other)) {
            var _ = other.writeAndFlush(message);
            context.channel().config().setAutoRead(other.isWritable() || !takesBytes(other));
        } else {
            ReferenceCountUtil.release(message);
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        other.config().setAutoRead(context.channel().isWritable() || !takesBytes(context.channel()));
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelOutputShutdownEvent) {
            other.config().setAutoRead(true);
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        finish(other);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        var _ = context.close();
    }

    private static boolean takesBytes(Channel channel) {
        return !((DuplexChannel) channel).isOutputShutdown();
    }

    /**
     * Ends a connection once its peer has everything. Closing it would not do: the kernel answers the peer's next byte,
     * such as a ping, with a reset, and throws away what it has not delivered. So the peer is left to close first.
     */
    static void finish(Channel channel) {
        if (!channel.isActive()) {
            return;
        }
        channel.config().setAutoRead(true);
        channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(_ -> {
            SslHandler tls = channel.pipeline().get(SslHandler.class);
            (tls == null ? channel.newSucceededFuture() : tls.closeOutbound()).addListener(_ -> linger(channel));
        });
    }

    private static void linger(Channel channel) {
        var _ = ((DuplexChannel) channel).shutdownOutput();
        Runnable close = () -> channel.close().addListener(ChannelFutureListener.FIRE_EXCEPTION_ON_FAILURE);
        Future<?> deadline = channel.eventLoop().schedule(close, LINGER.toSeconds(), TimeUnit.SECONDS);
        channel.closeFuture().addListener(_ -> deadline.cancel(false));
    }
}
