package io.nodeplane.http;

import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Handles a failure to accept, which means that descriptors have run out. The client stays in the kernel's queue, so
 * trying again at once would spin.
 */
@ChannelHandler.Sharable
final class AcceptBackoff extends ChannelInboundHandlerAdapter {
    private static final Logger log = LoggerFactory.getLogger(AcceptBackoff.class);
    private static final Duration AFTER_SHEDDING = Duration.ofMillis(1);
    private static final Duration WITH_NOTHING_TO_SHED = Duration.ofMillis(500);
    private static final Duration BETWEEN_WARNINGS = Duration.ofMinutes(1);

    private final ConnectionLimiter limiter;
    private long nextWarning = System.nanoTime();

    AcceptBackoff(ConnectionLimiter limiter) {
        this.limiter = limiter;
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        ChannelConfig listener = context.channel().config();
        listener.setAutoRead(false);
        Duration pause = limiter.shedIdle() ? AFTER_SHEDDING : WITH_NOTHING_TO_SHED;
        var _ = context.executor().schedule(() -> listener.setAutoRead(true), pause.toNanos(), TimeUnit.NANOSECONDS);
        if (System.nanoTime() - nextWarning >= 0) {
            nextWarning = System.nanoTime() + BETWEEN_WARNINGS.toNanos();
            log.warn(
                    "Cannot accept a connection on {}: {}; raise the limit on open files",
                    context.channel().localAddress(),
                    cause.getMessage());
        }
    }
}
