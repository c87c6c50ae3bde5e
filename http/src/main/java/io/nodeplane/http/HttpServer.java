package io.nodeplane.http;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.ServerChannelRecvByteBufAllocator;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Serves any number of ports from one thread. A port costs one descriptor. */
public final class HttpServer implements AutoCloseable {
    /** One small read at a time keeps a fast client from starving the others. */
    private static final int READ_SIZE = 2048;

    /** The kernel would buffer megabytes for each client that does not read, and charge them to our cgroup. */
    private static final int SEND_BUFFER = 32 << 10;

    private static final ChannelOption<Boolean> REUSE_PORT = NioChannelOption.of(StandardSocketOptions.SO_REUSEPORT);

    /** Whether two processes of one user listen on a port together, as they do during an upgrade. */
    public enum Sharing {
        NEVER,
        /** The port must be free, and a later process may join. */
        ALLOW,
        JOIN
    }

    private final HttpLimits limits;
    private final ConnectionLimiter limiter;
    private final EventLoop loop;
    private final ServerBootstrap template;
    private final ChannelGroup listening;

    public HttpServer(HttpLimits limits) {
        this.limits = limits;
        limiter = new ConnectionLimiter(limits.connections(), limits.bytes());
        loop = new MultiThreadIoEventLoopGroup(1, new DefaultThreadFactory("http", true), NioIoHandler.newFactory())
                .next();
        listening = new DefaultChannelGroup(loop);
        ChannelFactory<ServerChannel> sockets = ListeningSocket::new;
        template = new ServerBootstrap()
                .group(loop)
                .channelFactory(sockets)
                .handler(new AcceptBackoff(limiter))
                // Without a free descriptor, accept fails even if nobody waits. So accept only when the kernel reports
                // a client, or the one just accepted would be shed to make room for nobody.
                .option(ChannelOption.RECVBUF_ALLOCATOR, new ServerChannelRecvByteBufAllocator().maxMessagesPerRead(1))
                .childOption(
                        ChannelOption.RECVBUF_ALLOCATOR, new FixedRecvByteBufAllocator(READ_SIZE).maxMessagesPerRead(1))
                .childOption(ChannelOption.SO_SNDBUF, SEND_BUFFER);
    }

    public HttpLimits limits() {
        return limits;
    }

    public Listener listen(InetSocketAddress address, Handler handler) throws IOException {
        return listen(address, handler, Sharing.NEVER);
    }

    /** Returns once the address is bound. The wildcard address takes both families. */
    public Listener listen(InetSocketAddress address, Handler handler, Sharing sharing) throws IOException {
        ChannelFuture bound = template.clone()
                .option(REUSE_PORT, sharing == Sharing.JOIN)
                .childHandler(new ChannelInitializer<SocketChannel>() {
                    @Override
                    protected void initChannel(SocketChannel channel) {
                        Connection.serve(channel, handler, limiter, limits);
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            Throwable cause = bound.cause();
            Throwable reason = cause.getCause() == null ? cause : cause.getCause();
            throw new IOException(reason.getMessage(), cause);
        }
        // Set only after the bind, which must fail if another program has the port, even one that would share it.
        bound.channel().config().setOption(REUSE_PORT, sharing != Sharing.NEVER);
        listening.add(bound.channel());
        return new Listener(bound.channel());
    }

    /** Takes no new client on any port, and goes on answering those that have connected. */
    public void stopListening() {
        List<Channel> sockets = List.copyOf(listening);
        sockets.stream().map(Channel::deregister).toList().forEach(ChannelFuture::awaitUninterruptibly);
        afterTheNextSelect(() -> sockets.forEach(socket -> ((ListeningSocket) socket).acceptAllAndClose()));
    }

    @Override
    public void close() {
        loop.parent().shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
    }

    private void afterTheNextSelect(Runnable task) {
        Promise<Boolean> done = loop.newPromise();
        loop.execute(() -> {
            // The select comes before any task that is scheduled from the loop itself.
            var _ = loop.schedule(task, 0, TimeUnit.NANOSECONDS).addListener(_ -> done.trySuccess(true));
        });
        done.awaitUninterruptibly();
    }

    /** One listening address. */
    public final class Listener implements AutoCloseable {
        private final Channel socket;

        private Listener(Channel socket) {
            this.socket = socket;
        }

        public InetSocketAddress address() {
            return (InetSocketAddress) socket.localAddress();
        }

        /** Hangs up on the address's clients, and returns once another program can bind it. */
        @Override
        public void close() {
            loop.execute(() -> {
                var _ = socket.close();
                limiter.closeAll(client -> socket.equals(client.parent()));
            });
            afterTheNextSelect(() -> {}); // Only that frees a closed socket.
        }
    }
}
