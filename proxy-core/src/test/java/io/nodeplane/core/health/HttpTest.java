package io.nodeplane.core.health;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The health, metrics and health-check ports are all made here. Runs in a heap of 256 MiB. */
class HttpTest {
    private static final String START = "GET /healthz HTTP/1.0\r\nPadding: ";

    private final List<HttpServer> servers = new ArrayList<>();
    private final List<Socket> clients = new ArrayList<>();

    @AfterEach
    void closeAll() throws IOException {
        for (Socket client : clients) {
            client.close();
        }
        servers.forEach(server -> server.stop(0));
    }

    @Test
    void headersHaveALimit() throws IOException {
        HttpServer server = listen();

        assertThat(answerTo(send(server, START + "x".repeat(15_000) + "\r\n\r\n")))
                .endsWith("ok");
        assertThat(answerTo(send(server, START + "x".repeat(17_000) + "\r\n\r\n")))
                .isEmpty();
        assertThat(answerTo(send(server, "GET /" + "x".repeat(17_000) + " HTTP/1.0\r\n\r\n")))
                .isEmpty();
    }

    @Test
    void slowClientsOnManyPortsGiveWayToAProbe() throws IOException {
        for (int port = 0; port < 3; port++) {
            HttpServer server = listen();
            for (int i = 0; i < 600; i++) {
                send(server, START + "x".repeat(16_000));
            }
            assertThat(answerTo(send(server, START + "\r\n\r\n"))).endsWith("ok");
        }

        clients.getFirst().setSoTimeout(1000);
        assertThat(answerTo(clients.getFirst())).isEmpty();
    }

    @Test
    void silentAndSlowClientsFillAPortOnlyUntilTheirTimeIsUp() throws IOException {
        HttpServer server = listen();
        Socket slow = send(server, START);
        Socket silent = send(server, "");
        for (int i = 2; i < 1024; i++) {
            send(server, "");
        }
        assertThat(answerTo(send(server, START + "\r\n\r\n"))).isEmpty();

        assertThat(answerTo(slow)).isEmpty();
        assertThat(answerTo(silent)).isEmpty();
        await().untilAsserted(() ->
                assertThat(answerTo(send(server, START + "\r\n\r\n"))).endsWith("ok"));
    }

    private HttpServer listen() throws IOException {
        servers.add(Http.listen(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                Http.routes(Map.of("/healthz", () -> Http.Response.text(200, "ok")))));
        return servers.getLast();
    }

    private Socket send(HttpServer server, String request) throws IOException {
        Socket client =
                new Socket(InetAddress.getLoopbackAddress(), server.getAddress().getPort());
        clients.add(client);
        client.setSoTimeout(30_000);
        client.getOutputStream().write(request.getBytes(UTF_8));
        return client;
    }

    /** Empty if the server hangs up. */
    private static String answerTo(Socket client) throws IOException {
        try {
            return new String(client.getInputStream().readAllBytes(), UTF_8);
        } catch (SocketException _) {
            return "";
        }
    }
}
