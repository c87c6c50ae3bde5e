package io.nodeplane.kube.client;

import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import mockwebserver3.MockResponse;
import mockwebserver3.MockWebServer;
import tools.jackson.databind.json.JsonMapper;

/** Clients for the tests of this module. */
public final class TestClients {
    private TestClients() {}

    public static ApiClient of(MockWebServer server) throws IOException {
        return of(ClientConfig.of(Optional.empty(), Optional.of(server.url("/").uri())));
    }

    /** The arguments are the fields of a kubeconfig's cluster and user. */
    static ApiClient of(Path folder, String cluster, String user) throws IOException {
        Path file = Files.writeString(folder.resolve("kubeconfig"), """
                current-context: a
                contexts: [{name: a, context: {cluster: a, user: a}}]
                clusters: [{name: a, cluster: {%s}}]
                users: [{name: a, user: {%s}}]
                """.formatted(cluster, user));
        return of(ClientConfig.of(Optional.of(file), Optional.empty()));
    }

    public static MockResponse json(String body) {
        return new MockResponse.Builder().body(body).build();
    }

    public static MockResponse.Builder refusal(int status, String message) {
        return new MockResponse.Builder().code(status).body("{\"message\": \"" + message + "\"}");
    }

    public static MockWebServer startedServer() throws IOException {
        MockWebServer server = new MockWebServer();
        server.start(InetAddress.ofLiteral("127.0.0.1"), 0);
        return server;
    }

    private static ApiClient of(ClientConfig config) throws IOException {
        return new ApiClient(config, "test", JsonMapper.shared(), new RequestLog(new PrometheusRegistry()));
    }
}
