package io.nodeplane.cri.probe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import io.fabric8.kubernetes.api.model.HTTPGetAction;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.nodeplane.agent.spec.TestPods;
import io.nodeplane.agent.task.Job;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class HttpCheckTest {
    private final EventLoopGroup network = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    private final List<String> asked = new CopyOnWriteArrayList<>();
    private HttpServer server;

    @BeforeEach
    void serve() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            asked.add(exchange.getRequestHeaders().getFirst("Host") + " " + exchange.getRequestURI());
            String redirect = Map.of("/near", "/sick", "/far", "http://elsewhere.invalid/", "/round", "/round")
                    .get(exchange.getRequestURI().getPath());
            if (redirect != null) {
                exchange.getResponseHeaders().set("Location", redirect);
            }
            exchange.sendResponseHeaders(redirect != null ? 302 : 503, -1);
            exchange.close();
        });
        server.start();
    }

    @AfterEach
    void stop() {
        server.stop(0);
        var _ = network.shutdownGracefully();
    }

    @Test
    void redirectsAreFollowedOnTheSameHostOnlyAndNotForEver() throws Exception {
        assertThat(get("path: /near")).isEqualTo(503);
        assertThat(get("path: /far")).isEqualTo(302);
        assertThatThrownBy(() -> get("path: /round")).hasMessageContaining("10 redirects");
    }

    @Test
    void aPathAndHeadersStayText() throws Exception {
        get("path: \"a b%20c\\r\\nX: y?q=1\", httpHeaders: [{name: Host, value: shop.test}]");

        assertThat(asked).containsExactly("shop.test /a%20b%20c%0D%0AX:%20y?q=1");
        assertThatThrownBy(() -> get("httpHeaders: [{name: A, value: \"b\\r\\nX: y\"}]"))
                .hasMessageContaining("not valid");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            /#/login              | /
            ready?full=1#top      | /ready?full=1
            http://other/ready    | /ready
            //other/ready         | /ready
            ?a=b                  | /?a=b
            /a[0]/ü               | /a%5B0%5D/%C3%BC
            """)
    void aPathIsReadAsAUrl(String path, String sent) throws Exception {
        get("path: '" + path + "'");

        assertThat(asked).singleElement().asString().endsWith(" " + sent);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            next#part               | http://my_app:81/a/next
            ?page=2                 | http://my_app:81/a/b?page=2
            ../../login?to=/../x    | http://my_app:81/login?to=/../x
            //my_app/x//y/./z/..    | http://my_app:80/x//y/
            //my_app                | http://my_app:80/
            HTTPS://my_app/c d      | https://my_app:443/c%20d
            http://u:p@[::1]:82?q   | http://[::1]:82/?q
            """)
    void aRedirectIsResolved(String location, String next) {
        assertThat(new ProbeUrl(false, "my_app", 81, "/a/b?c").resolve(location))
                .hasToString(next);
    }

    static Stream<String> answersThatGoTakes() {
        return Stream.of(
                "HTTP/1.1 200 OK\n\nup\n",
                "HTTP/1.0 200\r\n\r\n",
                "HTTP/1.1 200 OK\nContent-Length: 2\r\nContent-Length: 2\n\nup",
                "HTTP/1.1 200 OK\r\nOdd Name : value\r\nFolded: a\r\n b\r\n\r\n",
                "HTTP/1.1 200 OK\r\nContent-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nup\r\n0\r\n\r\n",
                "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\n",
                "HTTP/1.1 200 " + "long".repeat(2000) + "\r\nCookie: " + "x".repeat(100_000) + "\r\n\r\n");
    }

    @ParameterizedTest(name = "{index}")
    @MethodSource("answersThatGoTakes")
    void aHandWrittenServerPasses(String answer) throws Exception {
        assertThat(askServerThatSays(answer, "HTTP")).isEqualTo(new HttpCheck.Answer(200, "", true));
    }

    @Test
    void aPlainAnswerToTlsIsToldFromOtherFailures() {
        assertThatThrownBy(() -> askServerThatSays("HTTP/1.1 400 Bad Request\r\n\r\n", "HTTPS"))
                .isInstanceOf(HttpCheck.NotTlsException.class);
        assertThatThrownBy(() -> askServerThatSays("up\n", "HTTP")).isInstanceOf(IOException.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"Content-Length: 10\r\n\r\nup", "Transfer-Encoding: chunked\r\n\r\nup\r\n"})
    void aBrokenBodyLeavesTheStatus(String rest) throws Exception {
        assertThat(askServerThatSays("HTTP/1.1 200 OK\r\n" + rest, "HTTP"))
                .isEqualTo(new HttpCheck.Answer(200, "", false));
    }

    @Test
    void aRedirectIsFollowedWhateverItsBodyAndDropsACustomHostIfItNamesOne() throws Exception {
        String origin = "localhost:" + server.getAddress().getPort();

        askServerThatSays(
                "HTTP/1.1 302 Found\r\nLocation: http://" + origin + "/é\r\nContent-Length: 9\r\n\r\n",
                "HTTP, httpHeaders: [{name: host, value: shop.test}, {name: Content-Length, value: '5'}]");

        assertThat(asked).containsExactly(origin + " /%C3%A9");
    }

    @Test
    void eachAddressOfAHostIsTried() throws Exception {
        List<InetAddress> addresses = List.of(InetAddress.ofLiteral("127.0.0.2"), InetAddress.getLoopbackAddress());

        try (SocketChannel channel =
                Dialer.tryEach(addresses, server.getAddress().getPort(), HandlerRunner::dial)) {
            assertThat(channel.getRemoteAddress()).isEqualTo(server.getAddress());
        }
    }

    private HttpCheck.Answer askServerThatSays(String answer, String scheme) throws IOException, InterruptedException {
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Job.start(() -> {
                try (Socket client = listener.accept()) {
                    client.getOutputStream().write(answer.getBytes(UTF_8));
                    client.shutdownOutput();
                    client.getInputStream().transferTo(OutputStream.nullOutputStream());
                }
            });
            return get(listener.getLocalPort(), "scheme: " + scheme);
        }
    }

    private int get(String fields) throws IOException, InterruptedException {
        return get(server.getAddress().getPort(), fields).status();
    }

    private HttpCheck.Answer get(int port, String fields) throws IOException, InterruptedException {
        HTTPGetAction action = TestPods.parse("{" + fields + "}", HTTPGetAction.class);
        ProbeUrl url = ProbeUrl.of(action, new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
        return new HttpCheck(network).get(url, action.getHttpHeaders(), "test");
    }
}
