package io.nodeplane.agent.server;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.time.Duration;
import java.util.HexFormat;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * Holds back a client's SPDY ping while the runtime is still sending.
 *
 * <p>The runtime closes its socket as soon as its kernel has taken a stream's last byte, which may be megabytes ahead of
 * a slow client. That kernel answers a ping with a reset, and throws those megabytes away. No other bytes are held, and
 * none change their order, so it does no harm to take a piece of data for the start of a ping.
 */
final class PingDelay extends ChannelInboundHandlerAdapter {
    /** A control frame of version 3 and type 6, with no flags and four bytes of ID. */
    private static final ByteBuf PING_HEAD =
            Unpooled.wrappedBuffer(HexFormat.of().parseHex("8003000600000004")).asReadOnly();

    private static final int PING_LENGTH = 12;
    static final Duration CHECK_PERIOD = Duration.ofMillis(250);

    private final BooleanSupplier runtimeHasPaused;
    private final ByteBuf held = Unpooled.buffer(PING_LENGTH);
    private boolean checkIsDue;

    /** @param runtimeHasPaused whether it has sent nothing since the last call, although it could have */
    PingDelay(BooleanSupplier runtimeHasPaused) {
        this.runtimeHasPaused = runtimeHasPaused;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (message instanceof ByteBuf bytes && continuesAPing(bytes)) {
            held.writeBytes(bytes);
            bytes.release();
            checkLater(context);
        } else {
            release(context);
            context.fireChannelRead(message);
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        release(context);
        context.fireChannelInactive();
    }

    private boolean continuesAPing(ByteBuf bytes) {
        int at = held.readableBytes();
        int inHead = Math.min(bytes.readableBytes(), PING_HEAD.capacity() - at);
        return at + bytes.readableBytes() <= PING_LENGTH
                && (inHead <= 0 || ByteBufUtil.equals(PING_HEAD, at, bytes, bytes.readerIndex(), inHead));
    }

    private void checkLater(ChannelHandlerContext context) {
        if (!checkIsDue && held.isReadable()) {
            checkIsDue = true;
            var _ = context.executor().schedule(() -> check(context), CHECK_PERIOD.toMillis(), TimeUnit.MILLISECONDS);
        }
    }

    private void check(ChannelHandlerContext context) {
        checkIsDue = false;
        if (runtimeHasPaused.getAsBoolean()) {
            release(context);
        }
        checkLater(context);
    }

    private void release(ChannelHandlerContext context) {
        if (held.isReadable()) {
            ByteBuf ping = held.copy();
            held.clear();
            context.fireChannelRead(ping);
        }
    }
}
