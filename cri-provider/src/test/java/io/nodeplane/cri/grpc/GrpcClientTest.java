package io.nodeplane.cri.grpc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.grpc.Context;
import io.grpc.HandlerRegistry;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerMethodDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.nodeplane.agent.task.Job;
import io.nodeplane.cri.proto.Cri;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Against a server on a Unix socket. */
@Timeout(120)
class GrpcClientTest {
    private static final Cri.Text TEXT = Cri.Text.getDefaultInstance();
    private static final Duration AMPLE = Duration.ofMinutes(1);

    private final EventLoopGroup network = new MultiThreadIoEventLoopGroup(2, NioIoHandler.newFactory());
    private final CountDownLatch hanging = new CountDownLatch(1);
    private final CountDownLatch givenUp = new CountDownLatch(1);
    private Path socket;
    private Server server;
    private GrpcClient rpc;

    @BeforeEach
    void start(@TempDir Path folder) throws IOException {
        socket = folder.resolve("socket");
        server = serve();
        rpc = new GrpcClient(socket, network);
    }

    @AfterEach
    void stop() throws InterruptedException {
        rpc.close();
        server.shutdownNow().awaitTermination();
        network.shutdownGracefully(0, 0, TimeUnit.SECONDS).sync();
    }

    @Test
    void messagesOfAnySizeArriveWhole() throws Exception {
        for (int size : List.of(0, 1, 16_375, 16_384, 70_000, 3 << 20)) {
            assertThat(call("echo", "x".repeat(size))).hasSize(size);
        }
    }

    @Test
    void moreCallsThanTheServerTakesAtOnceEachGetTheirOwnReply() throws Exception {
        Job.all(IntStream.range(0, 300)
                .mapToObj(Integer::toString)
                .<Job.Work>map(text -> () -> assertThat(call("echo", text)).isEqualTo(text))
                .toList());
    }

    @Test
    void anErrorReadsAsTheKubeletsWould() {
        String message = "100% a+b \"größe\"\n" + "x".repeat(20_000);

        assertThatThrownBy(() -> call("missing", message))
                .isInstanceOfSatisfying(
                        RpcException.class,
                        e -> assertThat(e.is(Status.Code.NOT_FOUND)).isTrue())
                .hasMessage("rpc error: code = NotFound desc = " + message);
    }

    @Test
    void aReplyOverTheLimitFailsThatCallAlone() throws Exception {
        assertThatThrownBy(() -> call("huge", "")).hasMessageContaining("ResourceExhausted");
        assertThat(call("echo", "a")).isEqualTo("a");
    }

    @Test
    void theServerLearnsTheDeadline() throws Exception {
        assertThat(Long.parseLong(call("deadline", ""))).isBetween(30L, 60L);
        assertThat(Long.parseLong(rpc.call("test/deadline", TEXT, TEXT, Duration.ofDays(2))
                        .getValue()))
                .isBetween(172_000L, 172_801L);
    }

    @Test
    void aCallThatHangsTimesOut() {
        assertThatThrownBy(() -> rpc.call("test/hang", TEXT, TEXT, Duration.ofMillis(300)))
                .isInstanceOfSatisfying(
                        RpcException.class,
                        e -> assertThat(e.is(Status.Code.DEADLINE_EXCEEDED)).isTrue());
    }

    @Test
    void anInterruptCancelsTheCallOnTheServer() throws Exception {
        Job job = Job.start(() -> rpc.call("test/hang", TEXT, TEXT, Duration.ZERO));
        hanging.await();

        job.cancel();

        assertThat(givenUp.await(1, TimeUnit.MINUTES)).isTrue();
    }

    @Test
    void aStreamDeliversEachReplyInOrder() {
        List<String> replies = new CopyOnWriteArrayList<>();

        Status end = rpc.subscribe("test/count", TEXT, TEXT, reply -> replies.add(reply.getValue()))
                .join();

        assertThat(end).isEqualTo(Status.OK);
        assertThat(replies)
                .isEqualTo(IntStream.range(0, 5000).mapToObj(Integer::toString).toList());
    }

    @Test
    void aServerThatRestartsIsFoundAgain() throws Exception {
        CompletableFuture<Status> stream = rpc.subscribe("test/hang", TEXT, TEXT, _ -> {});
        hanging.await();

        server.shutdownNow().awaitTermination();

        assertThat(stream.join().getCode()).isNotEqualTo(Status.Code.OK);
        assertThatThrownBy(() -> call("echo", "a")).hasMessageContaining("Unavailable");
        server = serve();
        assertThat(call("echo", "a")).isEqualTo("a");
    }

    @Test
    void aServerThatSpeaksAnotherProtocolFailsTheCall() throws Exception {
        Path other = socket.resolveSibling("other");
        try (ServerSocketChannel listener =
                        ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(other));
                GrpcClient client = new GrpcClient(other, network)) {
            CompletableFuture<Status> end = client.subscribe("test/echo", TEXT, TEXT, _ -> {});
            try (SocketChannel peer = listener.accept()) {
                peer.write(ByteBuffer.wrap("HTTP/1.1 400 Bad Request\r\n\r\n".getBytes(StandardCharsets.US_ASCII)));

                assertThat(end.join().getCode()).isEqualTo(Status.Code.INTERNAL);
            }
        }
    }

    private String call(String method, String text) throws RpcException, InterruptedException {
        return rpc.call("test/" + method, Cri.Text.newBuilder().setValue(text).build(), TEXT, AMPLE)
                .getValue();
    }

    private void answer(String method, String request, StreamObserver<String> replies) {
        switch (method) {
            case "test/echo" -> replies.onNext(request);
            case "test/huge" -> replies.onNext("x".repeat(17 << 20));
            case "test/count" -> IntStream.range(0, 5000).forEach(i -> replies.onNext(Integer.toString(i)));
            case "test/deadline" ->
                replies.onNext(Long.toString(Context.current().getDeadline().timeRemaining(TimeUnit.SECONDS)));
            case "test/hang" -> {
                Context.current().addListener(_ -> givenUp.countDown(), Runnable::run);
                hanging.countDown();
                return;
            }
            default -> {
                replies.onError(Status.NOT_FOUND.withDescription(request).asException());
                return;
            }
        }
        replies.onCompleted();
    }

    private Server serve() throws IOException {
        Files.deleteIfExists(socket);
        return NettyServerBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                .channelType(NioServerDomainSocketChannel.class)
                .bossEventLoopGroup(network)
                .workerEventLoopGroup(network)
                .withChildOption(ChannelOption.SO_KEEPALIVE, null)
                .maxConcurrentCallsPerConnection(8)
                .fallbackHandlerRegistry(new HandlerRegistry() {
                    @Override
                    public ServerMethodDefinition<String, String> lookupMethod(String method, String authority) {
                        return ServerMethodDefinition.create(
                                MethodDescriptor.newBuilder(new Texts(), new Texts())
                                        .setFullMethodName(method)
                                        .setType(MethodDescriptor.MethodType.SERVER_STREAMING)
                                        .build(),
                                ServerCalls.asyncServerStreamingCall(
                                        (request, replies) -> answer(method, request, replies)));
                    }
                })
                .build()
                .start();
    }

    private static final class Texts implements MethodDescriptor.Marshaller<String> {
        @Override
        public InputStream stream(String text) {
            return new ByteArrayInputStream(
                    Cri.Text.newBuilder().setValue(text).build().toByteArray());
        }

        @Override
        public String parse(InputStream bytes) {
            try {
                return Cri.Text.parseFrom(bytes).getValue();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
