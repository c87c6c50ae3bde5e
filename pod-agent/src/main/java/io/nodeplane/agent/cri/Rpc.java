package io.nodeplane.agent.cri;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import io.netty.channel.EventLoopGroup;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A plain-text gRPC client on Netty's HTTP/2. It connects on the first call, and again after a failure.
 *
 * <p>grpc-java would add 760 classes for name resolution, balancing and retries, none of which one socket needs.
 */
public final class Rpc implements AutoCloseable {
    private final SocketAddress address;
    private final String authority;
    private final EventLoopGroup network;
    private @Nullable RpcConnection connection;

    public Rpc(Path socket, EventLoopGroup network) {
        this(UnixDomainSocketAddress.of(socket), "localhost", network);
    }

    public Rpc(InetSocketAddress address, EventLoopGroup network) {
        this(address, NetUtil.toSocketAddressString(address), network);
    }

    private Rpc(SocketAddress address, String authority, EventLoopGroup network) {
        this.address = address;
        this.authority = authority;
        this.network = network;
    }

    /** The reply has the type of {@code prototype}. A timeout of zero is none. */
    public <A extends MessageLite> A call(String method, MessageLite request, A prototype, Duration timeout)
            throws RpcException, InterruptedException {
        AtomicReference<byte @Nullable []> reply = new AtomicReference<>();
        long start = System.nanoTime();
        CompletableFuture<RpcStatus> end = begin(method, request, timeout, reply::set);
        try {
            RpcStatus status =
                    timeout.isZero() ? end.get() : end.get(TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS);
            // A server that sees the deadline pass may just reset the stream.
            if (status.code() == RpcStatus.Code.CANCELLED
                    && !timeout.isZero()
                    && Duration.ofNanos(System.nanoTime() - start).compareTo(timeout) >= 0) {
                throw new RpcException(RpcStatus.TIMED_OUT);
            }
            if (status.code() != RpcStatus.Code.OK) {
                throw new RpcException(status);
            }
            byte[] message = reply.get();
            if (message == null) {
                throw new RpcException(new RpcStatus(RpcStatus.Code.INTERNAL, "the call ended without a reply"));
            }
            return parse(message, prototype);
        } catch (TimeoutException _) {
            throw new RpcException(RpcStatus.TIMED_OUT);
        } catch (ExecutionException e) {
            throw new IllegalStateException("a call always ends with a status", e);
        } finally {
            end.cancel(false);
        }
    }

    /** Passes on each reply until the stream ends, however it ends. The listener must not block. */
    <A extends MessageLite> CompletableFuture<RpcStatus> subscribe(
            String method, MessageLite request, A prototype, Consumer<A> listener) {
        return begin(method, request, Duration.ZERO, message -> listener.accept(parse(message, prototype)));
    }

    @Override
    public synchronized void close() {
        if (connection != null) {
            connection.close();
        }
    }

    private CompletableFuture<RpcStatus> begin(
            String method, MessageLite request, Duration timeout, RpcCall.Receiver receiver) {
        RpcCall call = new RpcCall(authority, method, request.toByteArray(), timeout, receiver);
        connection().open(call);
        return call.end();
    }

    private synchronized RpcConnection connection() {
        if (connection == null || !connection.takesCalls()) {
            connection = RpcConnection.to(address, network);
        }
        return connection;
    }

    @SuppressWarnings("unchecked") // A message's parser makes messages of its own type.
    private static <A extends MessageLite> A parse(byte[] message, A prototype) throws RpcException {
        try {
            return (A) prototype.getParserForType().parseFrom(message);
        } catch (InvalidProtocolBufferException _) {
            throw new RpcException(new RpcStatus(RpcStatus.Code.INTERNAL, "the reply is not a valid message"));
        }
    }
}
