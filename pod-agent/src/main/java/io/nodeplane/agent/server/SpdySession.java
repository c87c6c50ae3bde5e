package io.nodeplane.agent.server;

import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.spdy.DefaultSpdyDataFrame;
import io.netty.handler.codec.spdy.DefaultSpdyRstStreamFrame;
import io.netty.handler.codec.spdy.DefaultSpdySynReplyFrame;
import io.netty.handler.codec.spdy.SpdyDataFrame;
import io.netty.handler.codec.spdy.SpdyFrame;
import io.netty.handler.codec.spdy.SpdyFrameCodec;
import io.netty.handler.codec.spdy.SpdyPingFrame;
import io.netty.handler.codec.spdy.SpdyRstStreamFrame;
import io.netty.handler.codec.spdy.SpdyStreamFrame;
import io.netty.handler.codec.spdy.SpdyStreamStatus;
import io.netty.handler.codec.spdy.SpdySynReplyFrame;
import io.netty.handler.codec.spdy.SpdySynStreamFrame;
import io.netty.handler.codec.spdy.SpdyVersion;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The server's end of a connection that was upgraded to SPDY, in which the client opens every stream.
 *
 * <p>Kubernetes' clients ignore SPDY's flow control, so the connection as a whole is paused when its readers fall behind.
 */
final class SpdySession extends SimpleChannelInboundHandler<SpdyFrame> {
    private static final String UPGRADE = "SPDY/3.1";
    private static final String VERSION_HEADER = "X-Stream-Protocol-Version";
    private static final int MOST_UNREAD_BYTES = 256 << 10;
    private static final int MOST_STREAMS = 256;
    private static final Duration OPENING = Duration.ofSeconds(30);

    private final Channel channel;
    private final Map<Integer, SpdyStream> streams = new ConcurrentHashMap<>();
    private final BlockingQueue<SpdyStream> opened = new LinkedBlockingQueue<>();
    private final AtomicInteger unread = new AtomicInteger();

    private SpdySession(Channel channel) {
        this.channel = channel;
    }

    /** The protocol is the one of Kubernetes that runs inside the streams. */
    static SpdySession accept(Exchange exchange, String protocol) throws HttpError {
        HttpHeaders asked = exchange.headers();
        if (!asked.containsValue(HttpHeaderNames.UPGRADE, UPGRADE, true)
                || !asked.containsValue(VERSION_HEADER, protocol, false)) {
            throw new HttpError(
                    400, "this node's pod provider is reached only by " + protocol + " over SPDY, as kubectl does it");
        }
        SpdySession session = new SpdySession(exchange.channel());
        exchange.upgrade(
                new DefaultHttpHeaders()
                        .set(HttpHeaderNames.CONNECTION, "Upgrade")
                        .set(HttpHeaderNames.UPGRADE, UPGRADE)
                        .set(VERSION_HEADER, protocol),
                new SpdyFrameCodec(SpdyVersion.SPDY_3_1),
                session);
        return session;
    }

    /** The next stream, which the client must be about to open. */
    SpdyStream expectStream() throws IOException, InterruptedException {
        return Optional.ofNullable(opened.poll(OPENING.toSeconds(), TimeUnit.SECONDS))
                .orElseThrow(() -> new IOException("the client has not opened its streams"));
    }

    SpdyStream awaitStream() throws InterruptedException {
        return opened.take();
    }

    /** Ends every stream, and then the connection once the client has everything. */
    void finish() {
        streams.values().forEach(SpdyStream::close);
        channel.eventLoop().execute(() -> {
            if (channel.isActive()) {
                channel.pipeline().remove(SpdyFrameCodec.class);
                Pipe.finish(channel);
            }
        });
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, SpdyFrame frame) {
        switch (frame) {
            case SpdySynStreamFrame request -> open(request);
            case SpdyDataFrame data ->
                find(data).ifPresent(stream -> stream.receive(ByteBufUtil.getBytes(data.content()), data.isLast()));
            case SpdyRstStreamFrame reset -> find(reset).ifPresent(stream -> stream.receive(new byte[0], true));
            case SpdyPingFrame ping -> send(ping);
            default -> {}
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        streams.values().forEach(stream -> stream.receive(new byte[0], true));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        var _ = context.close();
    }

    /** Waits for the client, so a slow one costs no memory. */
    void write(SpdyFrame frame) throws IOException {
        if (!channel.writeAndFlush(frame).awaitUninterruptibly().isSuccess()) {
            throw new IOException("the client has gone");
        }
    }

    void end(int streamId) {
        streams.remove(streamId);
        send(new DefaultSpdyDataFrame(streamId).setLast(true));
    }

    /** Counts bytes that have come and that no reader has taken yet. */
    void addUnread(int bytes) {
        int after = unread.addAndGet(bytes);
        if ((after > MOST_UNREAD_BYTES) != (after - bytes > MOST_UNREAD_BYTES)) {
            channel.eventLoop().execute(() -> channel.config().setAutoRead(unread.get() <= MOST_UNREAD_BYTES));
        }
    }

    private void open(SpdySynStreamFrame request) {
        if (streams.size() >= MOST_STREAMS) {
            send(new DefaultSpdyRstStreamFrame(request.streamId(), SpdyStreamStatus.REFUSED_STREAM));
            return;
        }
        SpdyStream stream = new SpdyStream(this, request.streamId(), request.headers());
        streams.put(request.streamId(), stream);
        SpdySynReplyFrame reply = new DefaultSpdySynReplyFrame(request.streamId());
        // Netty writes nothing for an empty header block, and Go cannot read that.
        reply.headers().set("accepted", "true");
        send(reply);
        opened.add(stream);
    }

    private Optional<SpdyStream> find(SpdyStreamFrame frame) {
        return Optional.ofNullable(streams.get(frame.streamId()));
    }

    private void send(SpdyFrame frame) {
        var _ = channel.writeAndFlush(frame);
    }
}
