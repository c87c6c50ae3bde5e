package io.nodeplane.lab.node;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.MessageLite;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Function;

/** The gRPC server of a test plugin. It records each call, and can be told to fail or hang at any. */
public final class PluginSocket {
    private static final EventLoopGroup NETWORK =
            new MultiThreadIoEventLoopGroup(1, Thread.ofPlatform().daemon().factory(), NioIoHandler.newFactory());

    public record Call(String method, MessageLite request) {}

    private sealed interface Fault {
        record Refuse(Status.Code code) implements Fault {}

        record FailAfterwards(Status.Code code) implements Fault {}

        record Hang(CompletableFuture<Void> until) implements Fault {}
    }

    private final Path socket;
    private final Map<String, ServerServiceDefinition.Builder> services = new HashMap<>();
    private final List<Call> calls = new CopyOnWriteArrayList<>();
    private final Map<String, Fault> faults = new ConcurrentHashMap<>();
    private Optional<Server> server = Optional.empty();

    PluginSocket(Machine machine, String path) {
        machine.sh("mkdir -p " + Path.of(path).getParent());
        socket = machine.file(path);
    }

    /** Calls a server on the machine, as a plugin or an exporter would. */
    public static <A extends MessageLite> A call(
            Machine machine, String path, String method, MessageLite request, A prototype) {
        ManagedChannel channel = connect(machine, path);
        try {
            return call(channel, method, request, prototype);
        } finally {
            channel.shutdownNow();
        }
    }

    static ManagedChannel connect(Machine machine, String path) {
        return NettyChannelBuilder.forAddress(UnixDomainSocketAddress.of(machine.file(path)))
                .usePlaintext()
                .overrideAuthority("localhost")
                .eventLoopGroup(NETWORK)
                .channelType(NioDomainSocketChannel.class, UnixDomainSocketAddress.class)
                .withOption(ChannelOption.SO_KEEPALIVE, null)
                .build();
    }

    static <A extends MessageLite> A call(ManagedChannel channel, String method, MessageLite request, A prototype) {
        return ClientCalls.blockingUnaryCall(
                channel,
                describe(method, MethodDescriptor.MethodType.UNARY, request.getDefaultInstanceForType(), prototype),
                CallOptions.DEFAULT.withWaitForReady().withDeadlineAfter(Machine.START_UP),
                request);
    }

    /** The method fails and does nothing. */
    public void refuse(String method, Status.Code code) {
        faults.put(method, new Fault.Refuse(code));
    }

    /** The method does its work, and then fails. */
    public void failAfter(String method, Status.Code code) {
        faults.put(method, new Fault.FailAfterwards(code));
    }

    /** The method does its work, and does not answer until {@link #heal}. */
    public void hangAfter(String method) {
        faults.put(method, new Fault.Hang(new CompletableFuture<>()));
    }

    public void heal() {
        faults.keySet().forEach(this::heal);
    }

    public void heal(String method) {
        if (faults.remove(method) instanceof Fault.Hang hang) {
            hang.until().complete(null);
        }
    }

    /** In order. A call is listed once its work is done. */
    public List<Call> calls() {
        return List.copyOf(calls);
    }

    public <Q> List<Q> requests(String method, Class<Q> type) {
        return calls.stream()
                .filter(call -> call.method().equals(method))
                .map(call -> type.cast(call.request()))
                .toList();
    }

    public boolean exists() {
        return Files.exists(socket);
    }

    /** Makes the socket anew. */
    public void listen() {
        remove();
        NettyServerBuilder builder = NettyServerBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                .channelType(NioServerDomainSocketChannel.class)
                .bossEventLoopGroup(NETWORK)
                .workerEventLoopGroup(NETWORK)
                .withChildOption(ChannelOption.SO_KEEPALIVE, null);
        services.values().forEach(service -> builder.addService(service.build()));
        try {
            server = Optional.of(builder.build().start());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** As a plugin that is uninstalled. */
    public void remove() {
        server.ifPresent(Server::shutdownNow);
        server = Optional.empty();
        var _ = socket.toFile().delete();
    }

    <Q extends MessageLite> void answer(String method, Q prototype, Function<Q, MessageLite> work) {
        String name = requireNonNull(MethodDescriptor.extractBareMethodName(method));
        add(method, MethodDescriptor.MethodType.UNARY, prototype, ServerCalls.asyncUnaryCall((request, reply) -> {
            Fault fault = faults.get(name);
            MessageLite result = fault instanceof Fault.Refuse ? prototype : work.apply(request);
            calls.add(new Call(name, request));
            switch (fault) {
                case Fault.Refuse(Status.Code code) ->
                    reply.onError(
                            code.toStatus().withDescription("told to refuse").asException());
                case Fault.FailAfterwards(Status.Code code) ->
                    reply.onError(
                            code.toStatus().withDescription("told to fail").asException());
                case Fault.Hang(CompletableFuture<Void> until) ->
                    until.thenRun(() -> finish(reply, result)).join();
                case null -> finish(reply, result);
            }
        }));
    }

    void stream(String method, Consumer<StreamObserver<MessageLite>> onOpen) {
        add(
                method,
                MethodDescriptor.MethodType.SERVER_STREAMING,
                Plugins.Empty.getDefaultInstance(),
                ServerCalls.asyncServerStreamingCall((_, replies) -> onOpen.accept(replies)));
    }

    private <Q extends MessageLite> void add(
            String method, MethodDescriptor.MethodType type, Q prototype, ServerCallHandler<Q, MessageLite> handler) {
        services.computeIfAbsent(MethodDescriptor.extractFullServiceName(method), ServerServiceDefinition::builder)
                .addMethod(
                        describe(method, type, prototype, (MessageLite) Plugins.Empty.getDefaultInstance()), handler);
    }

    private static void finish(StreamObserver<MessageLite> reply, MessageLite result) {
        reply.onNext(result);
        reply.onCompleted();
    }

    private static <Q extends MessageLite, A extends MessageLite> MethodDescriptor<Q, A> describe(
            String method, MethodDescriptor.MethodType type, Q request, A reply) {
        return MethodDescriptor.newBuilder(ProtoLiteUtils.marshaller(request), ProtoLiteUtils.marshaller(reply))
                .setType(type)
                .setFullMethodName(method)
                .build();
    }
}
