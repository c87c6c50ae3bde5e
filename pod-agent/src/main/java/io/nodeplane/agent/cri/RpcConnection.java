package io.nodeplane.agent.cri;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2GoAwayFrame;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2SettingsFrame;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import java.io.IOException;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.util.concurrent.CompletableFuture;

/** One HTTP/2 connection, which carries each call on a stream of its own. */
final class RpcConnection extends SimpleChannelInboundHandler<Object> {
    private static final int WINDOW = 1 << 20;

    /** A runtime's error message travels in a header, and can quote a whole log. */
    private static final int LONGEST_HEADERS = 1 << 20;

    private final Channel channel;
    private final CompletableFuture<Void> greeted = new CompletableFuture<>();
    private volatile boolean ending;

    private RpcConnection(Channel channel) {
        this.channel = channel;
    }

    static RpcConnection to(SocketAddress address, EventLoopGroup network) {
        Channel channel =
                address instanceof UnixDomainSocketAddress ? new NioDomainSocketChannel() : new NioSocketChannel();
        RpcConnection connection = new RpcConnection(channel);
        Http2Settings settings =
                new Http2Settings().pushEnabled(false).initialWindowSize(WINDOW).maxHeaderListSize(LONGEST_HEADERS);
        channel.pipeline()
                .addLast(
                        Http2FrameCodecBuilder.forClient()
                                .initialSettings(settings)
                                .encoderEnforceMaxConcurrentStreams(true)
                                .gracefulShutdownTimeoutMillis(0)
                                .build(),
                        new Http2MultiplexHandler(new ChannelInboundHandlerAdapter()),
                        connection);
        var _ = network.register(channel);
        channel.connect(address).addListener(connect -> {
            if (!connect.isSuccess()) {
                connection.fail(connect.cause());
            }
        });
        return connection;
    }

    boolean takesCalls() {
        return !ending;
    }

    void open(RpcCall call) {
        var _ = greeted.whenComplete((_, failure) -> {
            if (failure != null) {
                call.end().complete(RpcStatus.unavailable(failure));
            } else if (!call.end().isDone()) {
                new Http2StreamChannelBootstrap(channel).handler(call).open().addListener(opened -> {
                    if (!opened.isSuccess()) {
                        call.end().complete(RpcStatus.unavailable(opened.cause()));
                    }
                });
            }
        });
    }

    void close() {
        fail(new IOException("the connection was closed"));
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, Object frame) {
        if (frame instanceof Http2SettingsFrame) {
            greeted.complete(null);
        } else if (frame instanceof Http2GoAwayFrame) {
            ending = true; // The calls under way may finish, and then the server closes it.
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        close();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        fail(cause);
    }

    private void fail(Throwable cause) {
        ending = true;
        greeted.completeExceptionally(cause);
        var _ = channel.close();
    }
}
