package io.nodeplane.cri.grpc;

import com.google.protobuf.MessageLite;
import io.grpc.CallOptions;
import io.grpc.ConnectivityState;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A plain-text channel to one server. It connects on the first call, and again on the first call after a failure. */
public final class GrpcClient implements AutoCloseable {
    private static final int LARGEST_REPLY = 16 << 20;

    /** A runtime's error message travels in a header, and can quote a whole log. */
    private static final int LONGEST_HEADERS = 1 << 20;

    /** A fixed window, as tuning it would send a ping with each call. */
    private static final int WINDOW = 1 << 20;

    private final SocketAddress address;
    private final EventLoopGroup network;
    private ManagedChannel channel;

    public GrpcClient(Path socket, EventLoopGroup network) {
        this(UnixDomainSocketAddress.of(socket), network);
    }

    public GrpcClient(SocketAddress address, EventLoopGroup network) {
        this.address = address;
        this.network = network;
        this.channel = newChannel();
    }

    /** The reply has the type of {@code prototype}. A timeout of zero is none. An interrupt cancels the call. */
    public <A extends MessageLite> A call(String method, MessageLite request, A prototype, Duration timeout)
            throws RpcException, InterruptedException {
        CallOptions options = timeout.isZero()
                ? CallOptions.DEFAULT
                : CallOptions.DEFAULT.withDeadlineAfter(TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS);
        try {
            return ClientCalls.blockingUnaryCall(
                    channel(),
                    describe(MethodDescriptor.MethodType.UNARY, method, request, prototype),
                    options,
                    request);
        } catch (StatusRuntimeException e) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            throw new RpcException(e.getStatus());
        }
    }

    /** Passes on each reply until the stream ends, however it ends. The listener must not block. */
    public <A extends MessageLite> CompletableFuture<Status> subscribe(
            String method, MessageLite request, A prototype, Consumer<A> listener) {
        CompletableFuture<Status> end = new CompletableFuture<>();
        var descriptor = describe(MethodDescriptor.MethodType.SERVER_STREAMING, method, request, prototype);
        ClientCalls.asyncServerStreamingCall(
                channel().newCall(descriptor, CallOptions.DEFAULT), request, new StreamObserver<>() {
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
    public synchronized void close() {
        channel.shutdownNow();
    }

    /** A channel that has failed would refuse calls for up to two minutes, although the runtime may be back. */
    private synchronized ManagedChannel channel() {
        if (channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE) {
            channel.shutdown();
            channel = newChannel();
        }
        return channel;
    }

    private ManagedChannel newChannel() {
        boolean unix = address instanceof UnixDomainSocketAddress;
        return NettyChannelBuilder.forAddress(address, InsecureChannelCredentials.create())
                .overrideAuthority(
                        address instanceof InetSocketAddress inet ? NetUtil.toSocketAddressString(inet) : "localhost")
                .eventLoopGroup(network)
                .channelType(unix ? NioDomainSocketChannel.class : NioSocketChannel.class, address.getClass())
                .withOption(ChannelOption.SO_KEEPALIVE, null) // A Unix socket has no such option.
                .withOption(
                        ChannelOption.ALLOCATOR, ByteBufAllocator.DEFAULT) // grpc-java's own pool would hold megabytes.
                .directExecutor()
                .disableRetry()
                .flowControlWindow(WINDOW)
                .maxInboundMessageSize(LARGEST_REPLY)
                .maxInboundMetadataSize(LONGEST_HEADERS)
                .build();
    }

    private static <A extends MessageLite> MethodDescriptor<MessageLite, A> describe(
            MethodDescriptor.MethodType type, String method, MessageLite request, A prototype) {
        return MethodDescriptor.newBuilder(
                        ProtoLiteUtils.marshaller(request.getDefaultInstanceForType()),
                        ProtoLiteUtils.marshaller(prototype))
                .setType(type)
                .setFullMethodName(method)
                .build();
    }
}
