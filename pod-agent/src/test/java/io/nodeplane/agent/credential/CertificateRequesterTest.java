package io.nodeplane.agent.credential;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.nodeplane.agent.json.Json;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ClientConfig;
import io.nodeplane.kube.client.RequestLog;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An API server takes a request, and answers the polls for it with these statuses. */
@Timeout(120)
class CertificateRequesterTest {

    private final Queue<Integer> statuses = new ConcurrentLinkedQueue<>();
    private HttpServer server;
    private ApiClient client;

    @BeforeEach
    void serve() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
        server.createContext("/", this::answer);
        server.start();
        URI url = URI.create("http://127.0.0.1:" + server.getAddress().getPort());
        client = new ApiClient(
                ClientConfig.of(Optional.empty(), Optional.of(url)),
                "test",
                Json.MAPPER,
                new RequestLog(new PrometheusRegistry()));
    }

    @AfterEach
    void stop() {
        client.close();
        server.stop(0);
    }

    /** After 401 another credential is needed, and after 404 another request. */
    @ParameterizedTest
    @ValueSource(ints = {401, 404})
    void aRequestIsGivenUpWhenItIsOutOfReachForGoodAndNotForAnOutage(int last) {
        statuses.addAll(List.of(503, 429, 500, last));

        assertThatThrownBy(() -> CertificateRequester.ofClient(client, "node-a").obtain(List.of()))
                .hasMessage("HTTP " + last);
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            exchange.getRequestBody().readAllBytes();
            exchange.sendResponseHeaders(exchange.getRequestMethod().equals("POST") ? 201 : statuses.remove(), 0);
            exchange.getResponseBody().write("{\"metadata\": {\"name\": \"csr-1\"}}".getBytes(UTF_8));
        }
    }
}
