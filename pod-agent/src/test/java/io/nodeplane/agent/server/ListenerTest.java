package io.nodeplane.agent.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import java.io.IOException;
import java.io.OutputStream;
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
        Listener.open(address, network, _ -> {}, exchange -> {
            if (exchange.segments().equals(List.of("endless"))) {
                OutputStream out = exchange.stream();
                exchange.channel().config().setOption(ChannelOption.SO_SNDBUF, 4096);
                while (true) {
                    out.write(new byte[4096]);
                }
            }
            exchange.text(200, "ok");
        });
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
        for (int i = 0; i < 32; i++) {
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
    void aLongCommandPassesWhileOlderOnesAreStuck() throws IOException {
        for (int i = 0; i < 40; i++) {
            send("GET /" + "x".repeat(250_000));
        }

        await().untilAsserted(() ->
                assertThat(answerTo(send("GET /" + "x".repeat(250_000) + END))).endsWith("ok"));
    }

    @Test
    void theOldestSilentOrSlowClientGivesWayAndAStreamDoesNot() throws IOException {
        Socket stream = send("GET /endless" + END);
        assertThat(stream.getInputStream().read()).isNotNegative();
        for (int i = 0; i < 600; i++) {
            send(i % 2 == 0 ? "" : "GET /");
        }
        Socket newest = clients.getLast();

        assertThat(answerTo(send("GET /" + END))).endsWith("ok");

        clients.get(1).setSoTimeout(5000);
        assertThat(answerTo(clients.get(1))).isEmpty();
        write(newest, END);
        assertThat(answerTo(newest)).endsWith("ok");
        assertThat(stream.getInputStream().readNBytes(1 << 20)).hasSize(1 << 20);
        assertThat(answerTo(clients.get(599)))
                .as("a silent client, once its time is up")
                .isEmpty();
    }

    @Test
    void streamsThatNobodyReadsGiveWayWhenTheyFillThePort() throws IOException {
        for (int i = 0; i < 512; i++) {
            assertThat(send("GET /endless" + END).getInputStream().read()).isNotNegative();
        }

        await().untilAsserted(() -> assertThat(answerTo(send("GET /" + END))).endsWith("ok"));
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
