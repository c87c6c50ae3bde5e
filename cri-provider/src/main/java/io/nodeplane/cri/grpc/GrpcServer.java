package io.nodeplane.cri.grpc;

import com.google.protobuf.MessageLite;
import io.grpc.Context;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import io.grpc.stub.ServerCalls;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/** One service of unary methods, on a Unix socket. */
public final class GrpcServer {
    /** The message of an exception that it throws goes to the caller. */
    @FunctionalInterface
    public interface Method<Q> {
        MessageLite answer(Q request) throws IOException, InterruptedException;
    }

    private final String name;
    private final ServerServiceDefinition.Builder service;

    public GrpcServer(String name) {
        this.name = name;
        this.service = ServerServiceDefinition.builder(name);
    }

    /** The request has the type of {@code prototype}. */
    public <Q extends MessageLite> GrpcServer with(String method, Q prototype, Method<Q> body) {
        MessageLite anyReply = Plugins.Empty.getDefaultInstance();
        service.addMethod(
                MethodDescriptor.newBuilder(ProtoLiteUtils.marshaller(prototype), ProtoLiteUtils.marshaller(anyReply))
                        .setType(MethodDescriptor.MethodType.UNARY)
                        .setFullMethodName(name + "/" + method)
                        .build(),
                // Out of the call's context, whose end would cancel a stream that the method has opened.
                ServerCalls.asyncUnaryCall((request, reply) -> Context.ROOT.run(() -> {
                    try {
                        reply.onNext(body.answer(request));
                        reply.onCompleted();
                    } catch (IOException | InterruptedException e) {
                        reply.onError(Status.UNKNOWN
                                .withDescription(Failures.describe(e))
                                .asException());
                    }
                })));
        return this;
    }

    void start(Path socket, EventLoopGroup network) throws IOException {
        Files.deleteIfExists(socket);
        NettyServerBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                .channelType(NioServerDomainSocketChannel.class)
                .bossEventLoopGroup(network)
                .workerEventLoopGroup(network)
                .withChildOption(ChannelOption.SO_KEEPALIVE, null) // A Unix socket has no such option.
                .withChildOption(ChannelOption.ALLOCATOR, ByteBufAllocator.DEFAULT)
                .executor(Thread::startVirtualThread)
                .addService(service.build())
                .build()
                .start();
    }
}
