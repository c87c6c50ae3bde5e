package io.nodeplane.agent.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;

/**
 * Passes an upgrade request on to the runtime's streaming server, and then bytes both ways.
 *
 * <p>Exit codes, window sizes and the end of input all ride inside the stream, so neither SPDY nor WebSocket is read.
 */
final class Relay extends SimpleChannelInboundHandler<FullHttpResponse> {
    private static final int LARGEST_ERROR = 64 << 10;

    private final Exchange exchange;
    private final URI url;
    private boolean answered;

    private Relay(Exchange exchange, URI url) {
        this.exchange = exchange;
        this.url = url;
    }

    static void connect(Exchange exchange, URI url) throws IOException {
        if (!"http".equals(url.getScheme())) {
            throw new IOException(
                    "the runtime's streaming server does not speak plain HTTP; turn off its TLS streaming");
        }
        Relay relay = new Relay(exchange, url);
        // Both ends share one thread, so neither can read while the other is being rearranged.
        Channel runtime = new Bootstrap()
                .group(exchange.channel().eventLoop())
                .channel(NioSocketChannel.class)
                .option(ChannelOption.RECVBUF_ALLOCATOR, Pipe.SHORT_TURNS)
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.pipeline()
                                .addLast(new HttpClientCodec(), new HttpObjectAggregator(LARGEST_ERROR), relay);
                    }
                })
                .connect(new InetSocketAddress(url.getHost(), url.getPort()))
                .addListener(connect -> {
                    if (!connect.isSuccess()) {
                        relay.fail(String.valueOf(connect.cause().getMessage()));
                    }
                })
                .channel();
        exchange.channel().closeFuture().addListener(_ -> {
            if (runtime.pipeline().get(Pipe.class) == null) {
                var _ = runtime.close();
            }
        });
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        FullHttpRequest request = new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, exchange.method(), url.getRawPath());
        request.headers()
                .add(exchange.headers())
                .remove(HttpHeaderNames.AUTHORIZATION)
                .remove(HttpHeaderNames.TRANSFER_ENCODING)
                .set(HttpHeaderNames.CONTENT_LENGTH, 0)
                .set(HttpHeaderNames.HOST, url.getRawAuthority());
        var _ = context.writeAndFlush(request);
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, FullHttpResponse reply) {
        answered = true;
        if (!reply.status().equals(HttpResponseStatus.SWITCHING_PROTOCOLS)) {
            exchange.text(reply.status().code(), reply.content().toString(UTF_8));
            return;
        }
        Channel client = exchange.channel();
        Channel runtime = context.channel();
        HttpResponse head = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, reply.status());
        head.headers().add(reply.headers()).remove(HttpHeaderNames.CONTENT_LENGTH);
        var _ = client.writeAndFlush(head);
        // A write that fails must not close the socket, which may hold bytes that we have yet to pass on.
        client.config().setAutoClose(false);
        runtime.config().setAutoClose(false);
        client.pipeline().replace(Listener.Dispatcher.class, "pipe", new Pipe(runtime));
        Pipe output = new Pipe(client);
        client.pipeline().addBefore("pipe", "pings", new PingDelay(output::hasPaused));
        client.pipeline().remove(HttpServerCodec.class);
        runtime.pipeline().replace(this, "pipe", output);
        runtime.pipeline().remove(HttpClientCodec.class);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        fail("it closed the connection");
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        fail(cause.toString());
        var _ = context.close();
    }

    private void fail(String why) {
        if (!answered) {
            answered = true;
            exchange.text(502, "the runtime's streaming server failed: " + why);
        }
    }
}
