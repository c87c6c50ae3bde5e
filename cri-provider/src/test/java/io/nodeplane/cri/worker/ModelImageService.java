package io.nodeplane.cri.worker;

import com.google.protobuf.MessageLite;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.nodeplane.cri.grpc.GrpcClient;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.CriCalls;
import io.nodeplane.cri.runtime.ImageStore;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/** CRI's image service on a Unix socket. It starts with no image, and its registry has every one but the missing. */
final class ModelImageService {
    private static final String SERVICE = "runtime.v1.ImageService";

    final Set<String> missing = ConcurrentHashMap.newKeySet();

    /** When the registry was asked for a missing image. */
    final List<Instant> failedPulls = new CopyOnWriteArrayList<>();

    private final Set<String> present = ConcurrentHashMap.newKeySet();
    private final EventLoopGroup network = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    private final InstantSource clock;
    private final Server server;
    private final GrpcClient client;

    ModelImageService(Path socket, InstantSource clock) throws IOException {
        this.clock = clock;
        server = NettyServerBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                .channelType(NioServerDomainSocketChannel.class)
                .bossEventLoopGroup(network)
                .workerEventLoopGroup(network)
                .withChildOption(ChannelOption.SO_KEEPALIVE, null)
                .addService(ServerServiceDefinition.builder(SERVICE)
                        .addMethod(
                                method(
                                        "ImageStatus",
                                        Cri.ImageRequest.getDefaultInstance(),
                                        Cri.Images.getDefaultInstance()),
                                ServerCalls.asyncUnaryCall(this::status))
                        .addMethod(
                                method(
                                        "PullImage",
                                        Cri.PullRequest.getDefaultInstance(),
                                        Cri.Text.getDefaultInstance()),
                                ServerCalls.asyncUnaryCall(this::pull))
                        .build())
                .build()
                .start();
        client = new GrpcClient(socket, network);
    }

    ImageStore store(PrometheusRegistry registry) {
        return new ImageStore(new CriCalls(client, client, Duration.ofMinutes(1), registry));
    }

    void stop() throws InterruptedException {
        client.close();
        server.shutdownNow().awaitTermination();
        network.shutdownGracefully(0, 0, TimeUnit.SECONDS).sync();
    }

    private void status(Cri.ImageRequest request, StreamObserver<Cri.Images> reply) {
        String image = request.getImage().getImage();
        Cri.Images.Builder found = Cri.Images.newBuilder();
        if (present.contains(image)) {
            found.addItems(Cri.Image.newBuilder().setId(image));
        }
        reply.onNext(found.build());
        reply.onCompleted();
    }

    private void pull(Cri.PullRequest request, StreamObserver<Cri.Text> reply) {
        String image = request.getImage().getImage();
        if (missing.contains(image)) {
            failedPulls.add(clock.instant());
            reply.onError(Status.UNKNOWN.withDescription(image + ": not found").asException());
            return;
        }
        present.add(image);
        reply.onNext(Cri.Text.newBuilder().setValue(image).build());
        reply.onCompleted();
    }

    private static <Q extends MessageLite, A extends MessageLite> MethodDescriptor<Q, A> method(
            String name, Q request, A reply) {
        return MethodDescriptor.newBuilder(ProtoLiteUtils.marshaller(request), ProtoLiteUtils.marshaller(reply))
                .setType(MethodDescriptor.MethodType.UNARY)
                .setFullMethodName(SERVICE + "/" + name)
                .build();
    }
}
