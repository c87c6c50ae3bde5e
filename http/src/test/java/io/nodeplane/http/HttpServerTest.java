package io.nodeplane.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs in a heap of 256 MiB. */
class HttpServerTest {
    private static final String PROBE = "GET /ok HTTP/1.0\r\n\r\n";
    private static final String UNFINISHED = "GET /ok HTTP/1.0\r\nPadding: ";
    private static final String KEEP_ALIVE = "GET /ok HTTP/1.1\r\n\r\n";
    private static final String LARGE = "x".repeat(1 << 20);
    private static final int CONNECTIONS = 16;

    /** Longer than any client waits, so a connection that ends has been shed. */
    private static final Duration NEVER = Duration.ofHours(1);

    private final List<Socket> clients = new ArrayList<>();
    private final CountDownLatch release = new CountDownLatch(1);
    private final AtomicInteger working = new AtomicInteger();
    private final Handler routes = Handler.routes(Map.of(
            "/ok", () -> Response.text(200, "ok"),
            "/large", () -> Response.text(200, LARGE),
            "/slow", () -> new HttpReply.Deferred(this::waitForRelease),
            "/stall-the-loop", () -> assertDoesNotThrow(this::waitForRelease),
            "/soon", () -> new HttpReply.Deferred(() -> Response.text(200, "soon")),
            "/broken",
                    () -> new HttpReply.Deferred(() -> {
                        throw new IOException("broken");
                    }),
            "/nothing", HttpReply.HangUp::new));

    private HttpServer server;
    private HttpServer.Listener port;

    @BeforeEach
    void start() throws IOException {
        serve(new HttpLimits(100, CONNECTIONS, 64 << 20, NEVER, NEVER, NEVER));
    }

    @AfterEach
    void closeAll() throws IOException {
        for (Socket client : clients) {
            client.close();
        }
        server.close();
    }

    static Stream<String> probes() {
        return Stream.of(
                PROBE,
                "GET /ok HTTP/1.0\n\n",
                "OPTIONS /ok HTTP/1.0\r\n\r\n",
                "GET /ok?a={b|c} HTTP/1.0\r\n\r\n",
                "GET /%6fk HTTP/1.0\r\n\r\n",
                "GET http://node:10256/ok HTTP/1.1\r\nConnection: close\r\n\r\n",
                "POST /ok HTTP/1.0\r\nContent-Length: 3\r\n\r\nabc",
                "POST /ok HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n",
                "POST /ok HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 3\r\n\r\n");
    }

    @ParameterizedTest
    @MethodSource("probes")
    void answersWhatProbesSend(String request) throws IOException {
        assertThat(answerTo(send(request)))
                .startsWith("HTTP/1.1 200 OK")
                .contains("X-Content-Type-Options: nosniff", "Date: ")
                .endsWith("\r\n\r\nok");
    }

    @Test
    void aPortIsSharedOnlyIfItsHolderAllowsItAndTheNewcomerAsks() throws IOException {
        InetSocketAddress any = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        Handler none = Handler.routes(Map.of());
        try (HttpServer both = new HttpServer(HttpLimits.forThisProcess())) {
            InetSocketAddress closed = both.listen(any, none).address();
            InetSocketAddress open =
                    both.listen(any, none, HttpServer.Sharing.ALLOW).address();

            assertThatThrownBy(() -> both.listen(closed, none, HttpServer.Sharing.JOIN))
                    .hasMessageContaining("in use");
            assertThatThrownBy(() -> both.listen(open, none, HttpServer.Sharing.ALLOW))
                    .hasMessageContaining("in use");
            assertThat(both.listen(open, none, HttpServer.Sharing.JOIN).address())
                    .isEqualTo(open);
        }
    }

    @Test
    void namesWhatIsWrong() throws IOException {
        assertThat(answerTo(send("nonsense\r\n\r\n"))).startsWith("HTTP/1.1 400");
        assertThat(answerTo(send("GET /%zz HTTP/1.0\r\n\r\n"))).startsWith("HTTP/1.1 400");
        assertThat(answerTo(send("GET /other HTTP/1.0\r\n\r\n"))).startsWith("HTTP/1.1 404");
        assertThat(answerTo(send("GET /broken HTTP/1.0\r\n\r\n"))).startsWith("HTTP/1.1 500");
        assertThat(answerTo(send("GET /nothing HTTP/1.1\r\n\r\n"))).isEmpty();
    }

    @Test
    void pipelinedRequestsAreAnsweredInOrderAndHeadHasNoBody() throws IOException {
        Socket client = send("GET /soon HTTP/1.1\r\n\r\nHEAD /large HTTP/1.1\r\n\r\n" + KEEP_ALIVE.repeat(500));
        client.shutdownOutput();

        String answers = answerTo(client);

        assertThat(answers).contains("Content-Length: " + LARGE.length());
        assertThat(answers.replaceAll("(?s)HTTP/1.1 200.*?\r\n\r\n", "|")).isEqualTo("|soon|" + "|ok".repeat(500));
    }

    @Test
    void aLargeAnswerArrivesWhole() throws IOException {
        assertThat(answerTo(send("GET /large HTTP/1.0\r\n\r\n"))).endsWith("\r\n\r\n" + LARGE);
    }

    @Test
    void headersHaveALimit() throws IOException {
        assertThat(answerTo(send(UNFINISHED + "x".repeat(15_000) + "\r\n\r\n"))).endsWith("ok");
        assertThat(answerTo(send(UNFINISHED + "x".repeat(17_000) + "\r\n\r\n"))).isEmpty();
        assertThat(answerTo(send("GET /" + "x".repeat(17_000) + " HTTP/1.0\r\n\r\n")))
                .isEmpty();
    }

    static Stream<String> idleClients() {
        return Stream.of("", UNFINISHED, KEEP_ALIVE, "GET /large HTTP/1.1\r\n\r\n".repeat(50));
    }

    @ParameterizedTest
    @MethodSource("idleClients")
    void theOldestIdleClientGivesWayOnWhicheverPort(String sent) throws IOException {
        Socket oldest = send(sent);
        for (int i = 0; i < 3 * CONNECTIONS; i++) {
            send(sent);
        }
        assertThat(answerTo(send(PROBE))).endsWith("ok");
        port = listen();

        Socket slowProbe = send("");
        assertThat(answerTo(send(PROBE))).endsWith("ok");
        write(slowProbe, PROBE);

        assertThat(answerTo(slowProbe)).endsWith("ok");
        assertThat(answerTo(oldest).length()).isLessThan(LARGE.length());
    }

    @Test
    void moreProbesAtOnceThanThereIsRoomForAreAllAnswered() throws IOException {
        List<HttpServer.Listener> ports = new ArrayList<>();
        for (int i = 0; i < 4 * CONNECTIONS; i++) {
            ports.add(listen());
        }
        send("GET /stall-the-loop HTTP/1.0\r\n\r\n");
        await().until(() -> working.get() == 1);
        List<Socket> probes = new ArrayList<>();
        for (HttpServer.Listener each : ports) {
            port = each;
            probes.add(send(PROBE));
        }

        release.countDown();

        assertThat(probes).allSatisfy(probe -> assertThat(answerTo(probe)).endsWith("ok"));
    }

    @Test
    void slowWorkHoldsUpNoProbeAndOutlastsSilentClients() throws IOException {
        Socket slow = send("GET /slow HTTP/1.0\r\n\r\n");
        await().until(() -> working.get() == 1);
        for (int i = 0; i < 3 * CONNECTIONS; i++) {
            send("");
        }

        assertThat(answerTo(send(PROBE))).endsWith("ok");
        release.countDown();
        assertThat(answerTo(slow)).endsWith("done");
    }

    @Test
    void slowWorkTakesAtMostHalfOfTheConnections() throws IOException {
        for (int i = 0; i < 3 * CONNECTIONS; i++) {
            send("GET /slow HTTP/1.0\r\n\r\n");
        }

        assertThat(answerTo(send(PROBE))).endsWith("ok");
        await().until(() -> working.get() == CONNECTIONS / 2);
    }

    static Stream<String> heavyClients() {
        return Stream.of("GET /ok HTTP/1.1\n" + "a:b\n".repeat(5000), "GET /large HTTP/1.1\r\n\r\n");
    }

    /** Either kind would fill the heap several times over. */
    @ParameterizedTest
    @MethodSource("heavyClients")
    void clientsThatHoldMuchMemoryGiveWayBeforeOnesThatHoldLittle(String sent) throws IOException {
        serve(new HttpLimits(100, 1024, 16 << 20, NEVER, NEVER, NEVER));
        Socket light = send(UNFINISHED);
        Socket oldestHeavy = send(sent);
        for (int i = 0; i < 800; i++) {
            send(sent);
        }

        assertThat(answerTo(send(PROBE))).endsWith("ok");
        assertThat(answerTo(oldestHeavy).length()).isLessThan(LARGE.length());
        write(light, "\r\n\r\n");
        assertThat(answerTo(light)).endsWith("ok");
    }

    @Test
    void eachStageHasItsDeadline() throws IOException {
        Duration brief = Duration.ofMillis(500);

        serve(new HttpLimits(100, CONNECTIONS, 1 << 20, brief, NEVER, NEVER));
        assertThat(answerTo(send(""))).isEmpty();
        assertThat(answerTo(send(UNFINISHED))).isEmpty();

        serve(new HttpLimits(100, CONNECTIONS, 1 << 20, NEVER, brief, NEVER));
        assertThat(answerTo(send("GET /slow HTTP/1.0\r\n\r\n"))).isEmpty();
        await().until(() -> working.get() == 0);

        serve(new HttpLimits(100, CONNECTIONS, 1 << 20, NEVER, NEVER, brief));
        assertThat(answerTo(send(KEEP_ALIVE))).endsWith("ok");
    }

    @Test
    void aTakenPortFailsAtOnceAndAClosedOneIsFreeAtOnce() throws IOException {
        InetSocketAddress address = port.address();
        assertThatThrownBy(() -> server.listen(address, routes))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("in use");
        Socket client = send(KEEP_ALIVE);
        assertThat(client.getInputStream().read()).isNotNegative();

        for (int i = 0; i < 200; i++) {
            port.close();
            try (ServerSocket rival = new ServerSocket()) {
                rival.bind(address);
            }
            port = server.listen(address, routes);
        }

        assertThat(answerTo(client)).endsWith("ok");
    }

    @Test
    void clientsThatTheKernelHasQueuedAreAnsweredWhenItStopsListening() throws IOException, InterruptedException {
        send("GET /stall-the-loop HTTP/1.0\r\n\r\n");
        await().until(() -> working.get() == 1);
        List<Socket> queued = new ArrayList<>();
        while (queued.size() < CONNECTIONS - 2) {
            queued.add(send(PROBE));
        }
        Thread stopping = Thread.ofPlatform().start(server::stopListening);
        await().until(() -> stopping.getState() == Thread.State.WAITING);

        release.countDown();
        stopping.join();

        for (Socket client : queued) {
            assertThat(answerTo(client)).startsWith("HTTP/1.1 200 OK");
        }
        assertThatThrownBy(() -> send(PROBE)).isInstanceOf(ConnectException.class);
    }

    private Response waitForRelease() throws InterruptedException {
        working.incrementAndGet();
        try {
            release.await();
            return Response.text(200, "done");
        } finally {
            working.decrementAndGet();
        }
    }

    private void serve(HttpLimits limits) throws IOException {
        if (server != null) {
            server.close();
        }
        server = new HttpServer(limits);
        port = listen();
    }

    private HttpServer.Listener listen() throws IOException {
        return server.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), routes);
    }

    private Socket send(String request) throws IOException {
        Socket client = new Socket();
        clients.add(client);
        client.setReceiveBufferSize(16 << 10);
        client.connect(port.address());
        client.setSoTimeout(20_000);
        write(client, request);
        return client;
    }

    private static void write(Socket client, String text) throws IOException {
        try {
            client.getOutputStream().write(text.getBytes(UTF_8));
        } catch (SocketException _) {
            // The server has hung up, which the missing answer shows.
        }
    }

    /** All that comes until the server hangs up, or nothing if it resets the connection. */
    private static String answerTo(Socket client) throws IOException {
        try {
            return new String(client.getInputStream().readAllBytes(), UTF_8);
        } catch (SocketException _) {
            return "";
        }
    }
}
