package io.nodeplane.agent.cri;

import com.google.protobuf.MessageLite;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.net.InetSocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** A plain-text gRPC connection. It connects on the first call, and again after a failure. */
public final class Rpc implements AutoCloseable {
    private static final int LARGEST_REPLY = 16 << 20;

    private final ManagedChannel channel;

    public Rpc(Path socket, EventLoopGroup network) {
        this(
                NettyChannelBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                        .channelType(NioDomainSocketChannel.class, UnixDomainSocketAddress.class)
                        .withOption(ChannelOption.SO_KEEPALIVE, null)
                        .overrideAuthority("localhost"),
                network);
    }

    public Rpc(InetSocketAddress address, EventLoopGroup network) {
        this(NettyChannelBuilder.forAddress(address).channelType(NioSocketChannel.class), network);
    }

    private Rpc(NettyChannelBuilder builder, EventLoopGroup network) {
        channel = builder.eventLoopGroup(network)
                .usePlaintext()
                .directExecutor()
                .disableRetry()
                .maxInboundMessageSize(LARGEST_REPLY)
                .build();
    }

    /** The reply has the type of {@code prototype}. A timeout of zero is none. */
    public <Q extends MessageLite, A extends MessageLite> A call(
            String method, Q request, A prototype, Duration timeout) throws RpcException, InterruptedException {
        CallOptions options = timeout.isZero() ? CallOptions.DEFAULT : CallOptions.DEFAULT.withDeadlineAfter(timeout);
        Future<A> reply = ClientCalls.futureUnaryCall(
                channel.newCall(describe(method, MethodDescriptor.MethodType.UNARY, request, prototype), options),
                request);
        try {
            return reply.get();
        } catch (ExecutionException e) {
            Status status = Status.fromThrowable(e);
            if (status.getCode() == Status.Code.UNAVAILABLE) {
                channel.resetConnectBackoff(); // It would grow to two minutes, and our callers pace themselves.
            }
            throw new RpcException(status);
        } finally {
            reply.cancel(true);
        }
    }

    /** Passes on each reply until the stream ends, however it ends. The listener must not block. */
    <Q extends MessageLite, A extends MessageLite> CompletableFuture<Status> subscribe(
            String method, Q request, A prototype, Consumer<A> listener) {
        CompletableFuture<Status> end = new CompletableFuture<>();
        ClientCalls.asyncServerStreamingCall(
                channel.newCall(
                        describe(method, MethodDescriptor.MethodType.SERVER_STREAMING, request, prototype),
                        CallOptions.DEFAULT),
                request,
                new StreamObserver<>() {
                    @Override
                    public void onNext(A reply) {
                        listener.accept(reply);
                    }

                    @Override
                    public void onError(Throwable failure) {
                        end.complete(Status.fromThrowable(failure));
                    }

                    @Override
                    public void onCompleted() {
                        end.complete(Status.OK);
                    }
                });
        return end;
    }

    @Override
    public void close() {
        channel.shutdownNow();
    }

    private static <Q extends MessageLite, A extends MessageLite> MethodDescriptor<Q, A> describe(
            String method, MethodDescriptor.MethodType type, Q request, A prototype) {
        return MethodDescriptor.newBuilder(ProtoLiteUtils.marshaller(request), ProtoLiteUtils.marshaller(prototype))
                .setFullMethodName(method)
                .setType(type)
                .build();
    }
}
