package io.nodeplane.core.health;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** The little that our HTTP ports have in common. */
public final class Http {
    /** For all ports together, because a node may have hundreds of health-check ports. */
    private static final Executor REQUESTS = new RequestThreads(512);

    // The JDK's server takes its limits only from properties, which it reads once. Times are in seconds.
    static {
        Map.of(
                        "sun.net.httpserver.maxReqTime",
                        "10",
                        "sun.net.httpserver.maxRspTime",
                        "30",
                        "sun.net.httpserver.maxReqHeaderSize",
                        "16384",
                        "sun.net.httpserver.maxIdleConnections",
                        "32",
                        "jdk.httpserver.maxConnections",
                        "1024",
                        "sun.net.httpserver.nodelay",
                        "true")
                .forEach(System.getProperties()::putIfAbsent);
    }

    private Http() {}

    /** A whole answer. */
    public record Response(int status, String contentType, String body) {
        public static Response text(int status, String body) {
            return new Response(status, "text/plain; charset=utf-8", body);
        }

        public static Response json(int status, String body) {
            return new Response(status, "application/json", body);
        }

        public void sendTo(HttpExchange exchange) throws IOException {
            try (exchange) {
                byte[] bytes = exchange.getRequestMethod().equals("HEAD") ? new byte[0] : body.getBytes(UTF_8);
                exchange.getResponseHeaders().set("Content-Type", contentType);
                exchange.getResponseHeaders().set("X-Content-Type-Options", "nosniff");
                exchange.sendResponseHeaders(status, bytes.length == 0 ? -1 : bytes.length);
                exchange.getResponseBody().write(bytes);
            }
        }
    }

    /** Answers exact paths, and 404 for all others. */
    public static HttpHandler routes(Map<String, Supplier<Response>> byPath) {
        return exchange -> byPath.getOrDefault(
                        exchange.getRequestURI().getPath(), () -> Response.text(404, "404 page not found\n"))
                .get()
                .sendTo(exchange);
    }

    /** Starts a server in which a slow client holds up only itself. */
    public static HttpServer listen(InetSocketAddress address, HttpHandler handler) throws IOException {
        // A server that fails to bind leaks its socket, and callers retry for ever, so a plain socket tries first.
        try (ServerSocket trial = new ServerSocket()) {
            trial.bind(address);
        }
        HttpServer server = HttpServer.create(address, 1024);
        server.createContext("/", handler);
        server.setExecutor(REQUESTS);
        server.start();
        return server;
    }
}
