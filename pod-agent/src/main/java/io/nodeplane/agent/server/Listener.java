package io.nodeplane.agent.server;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.util.NetUtil;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.http.ConnectionLimiter;
import io.nodeplane.http.RequestMeter;
import io.nodeplane.provider.ProviderException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An HTTP/1.1 port. It is Netty's, since the JDK's server cannot hand over a connection after an upgrade. */
final class Listener {
    private static final Logger log = LoggerFactory.getLogger(Listener.class);

    /** The command of an exec travels in the URL. */
    private static final int LONGEST_LINE = 256 << 10;

    private static final int LONGEST_HEADERS = 64 << 10;
    private static final int MOST_CONNECTIONS = 512;

    /** The heap for unfinished requests. It fits about 16 requests of the maximum size. */
    private static final int MOST_REQUEST_BYTES = 12 << 20;

    private static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(10);

    @FunctionalInterface
    interface Handler {
        void handle(Exchange exchange) throws IOException, InterruptedException;
    }

    /** Adds the handlers that come before HTTP, such as TLS. If it throws, the connection is closed. */
    @FunctionalInterface
    interface Preparer {
        void prepare(Channel channel) throws IOException;
    }

    private Listener() {}

    static void open(InetSocketAddress address, EventLoopGroup network, Preparer preparer, Handler handler)
            throws IOException, InterruptedException {
        ConnectionLimiter limiter = new ConnectionLimiter(MOST_CONNECTIONS, MOST_REQUEST_BYTES);
        ChannelFuture bound = new ServerBootstrap()
                .group(network.next())
                .channel(NioServerSocketChannel.class)
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childOption(ChannelOption.RECVBUF_ALLOCATOR, Pipe.SHORT_TURNS)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) throws IOException {
                        if (!limiter.admit(channel)) {
                            throw new IOException("too many connections");
                        }
                        preparer.prepare(channel);
                        channel.pipeline()
                                .addLast(
                                        new RequestMeter(bytes -> limiter.hold(channel, bytes)),
                                        new HttpServerCodec(LONGEST_LINE, LONGEST_HEADERS, 8192),
                                        new Dispatcher(handler, limiter));
                    }

                    @Override
                    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                        drop(context, cause);
                    }
                })
                .bind(address)
                .await();
        if (!bound.isSuccess()) {
            throw new IOException("cannot listen on " + NetUtil.toSocketAddressString(address) + ": "
                    + bound.cause().getMessage() + "; is a kubelet or another agent running here?");
        }
    }

    private static void drop(ChannelHandlerContext context, Throwable cause) {
        log.debug("Closing the connection from {}: {}", context.channel().remoteAddress(), cause.toString());
        var _ = context.close();
    }

    /** Gives a connection's first request a thread, and ignores all that follows it. No route takes a body. */
    static final class Dispatcher extends SimpleChannelInboundHandler<HttpObject> {
        private final Handler handler;
        private final ConnectionLimiter limiter;
        private boolean dispatched;

        Dispatcher(Handler handler, ConnectionLimiter limiter) {
            this.limiter = limiter;
            this.handler = handler;
        }

        @Override
        public void channelActive(ChannelHandlerContext context) {
            Runnable dropIfSilent = () -> {
                if (!dispatched) {
                    drop(context, new IOException("no request came in time"));
                }
            };
            // Many handshakes at once can use up the timeout, so let the event loop read pending input first.
            Runnable afterATurn = () -> {
                var _ = context.executor().schedule(dropIfSilent, 100, TimeUnit.MILLISECONDS);
            };
            Future<?> deadline = context.executor().schedule(afterATurn, REQUEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS);
            context.channel().closeFuture().addListener(_ -> deadline.cancel(false));
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpObject part) {
            if (part instanceof HttpRequest request && !dispatched) {
                dispatched = true;
                context.pipeline().remove(RequestMeter.class);
                limiter.hold(context.channel(), 0);
                limiter.markBusy(context.channel());
                Thread.startVirtualThread(() -> answer(new Exchange(context.channel(), request), request));
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            drop(context, cause);
        }

        private void answer(Exchange exchange, HttpRequest request) {
            try {
                if (request.decoderResult().isFailure()) {
                    throw new HttpError(400, "the request is not valid HTTP");
                }
                handler.handle(exchange);
            } catch (HttpError e) {
                exchange.text(e.status, String.valueOf(e.getMessage()));
            } catch (ProviderException e) {
                // kubectl shows the text of a 400, and hides that of a 501.
                int status = switch (e.kind()) {
                    case ABSENT -> 404;
                    case REJECTED, UNSUPPORTED -> 400;
                    case UNAVAILABLE -> 503;
                };
                exchange.text(status, String.valueOf(e.getMessage()));
            } catch (IllegalArgumentException e) {
                exchange.text(400, String.valueOf(e.getMessage()));
            } catch (IOException | InterruptedException | RuntimeException e) {
                exchange.text(500, Failures.describe(e));
            }
        }
    }
}
