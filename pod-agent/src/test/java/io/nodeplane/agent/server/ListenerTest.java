package io.nodeplane.agent.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Both of the agent's ports are made here. Runs in a heap of 256 MiB. */
class ListenerTest {
    private static final String END = " HTTP/1.1\r\n\r\n";

    private final EventLoopGroup network = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    private final List<Socket> clients = new ArrayList<>();
    private InetSocketAddress address;

    @BeforeEach
    void listen() throws IOException, InterruptedException {
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            address = new InetSocketAddress(free.getInetAddress(), free.getLocalPort());
        }
        Listener.open(address, network, _ -> {}, exchange -> exchange.text(200, "ok"));
    }

    @AfterEach
    void closeAll() throws IOException {
        for (Socket client : clients) {
            client.close();
        }
        network.shutdownGracefully(0, 5, TimeUnit.SECONDS).syncUninterruptibly();
    }

    @Test
    void longCommandsPassOneAfterAnotherAndLargerRequestsDoNot() throws IOException {
        for (int i = 0; i < 2 * LargeRequests.AT_ONCE; i++) {
            assertThat(answerTo(send("GET /" + "x".repeat(250_000) + END))).endsWith("ok");
        }

        assertThat(answerTo(send("GET /" + "x".repeat(270_000) + END))).doesNotEndWith("ok");
        assertThat(answerTo(send("GET / HTTP/1.1\r\nPadding: " + "x".repeat(70_000) + "\r\n\r\n")))
                .doesNotEndWith("ok");
    }

    @Test
    void onlyAFewLargeRequestsMayBeUnderWay() throws IOException {
        for (int i = 0; i < 500; i++) {
            send("GET /" + "x".repeat(250_000));
        }
        assertThat(answerTo(send("GET /" + END))).endsWith("ok");

        int served = 0;
        for (Socket client : clients.subList(0, 500)) {
            write(client, END);
        }
        for (Socket client : clients.subList(0, 500)) {
            served += answerTo(client).endsWith("ok") ? 1 : 0;
        }
        assertThat(served).isBetween(1, 100);
    }

    @Test
    void silentAndSlowClientsFillThePortOnlyUntilTheirTimeIsUp() throws IOException {
        for (int i = 0; i < 512; i++) {
            send(i % 2 == 0 ? "" : "GET /");
        }
        assertThat(answerTo(send("GET /" + END))).isEmpty();

        for (Socket client : clients) {
            assertThat(answerTo(client)).isEmpty();
        }
        assertThat(answerTo(send("GET /" + END))).endsWith("ok");
    }

    private Socket send(String request) throws IOException {
        Socket client = new Socket(address.getAddress(), address.getPort());
        clients.add(client);
        client.setSoTimeout(30_000);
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

    private static String answerTo(Socket client) throws IOException {
        try {
            return new String(client.getInputStream().readAllBytes(), UTF_8);
        } catch (SocketException _) {
            return "";
        }
    }
}
