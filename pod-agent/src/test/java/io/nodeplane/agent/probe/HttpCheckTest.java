package io.nodeplane.agent.probe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.HTTPGetAction;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.nodeplane.agent.spec.TestPods;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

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

    @Test
    void aHostThatNoUrlCanHoldIsNotTakenForTheNode() {
        assertThatThrownBy(() -> get("host: under_score.invalid")).hasMessageContaining("not valid");
    }

    private int get(String fields) throws IOException, InterruptedException {
        HTTPGetAction action =
                TestPods.parse("{port: " + server.getAddress().getPort() + ", " + fields + "}", HTTPGetAction.class);
        return new HttpCheck(network)
                .get(
                        action,
                        new Target(
                                "id",
                                new Container(),
                                server.getAddress().getAddress().getHostAddress()),
                        "test");
    }
}
