package io.nodeplane.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.nodeplane.kube.client.Envelopes;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Serves fixed lists, and then whatever watch events it is given, faster than a real API server can on two cores. */
public final class StandInApi implements AutoCloseable {
    /** A watch event, encoded beforehand so that sending it is one write. */
    public static final class Event {
        private final String resource;
        private final byte[] bytes;

        private Event(String resource, byte[] bytes) {
            this.resource = resource;
            this.bytes = bytes;
        }
    }

    private final HttpServer server;
    private final Map<String, OutputStream> watches = new ConcurrentHashMap<>();
    private final Function<String, Stream<String>> lists;
    private int version = 1_000_000;

    /** {@code lists} gives the JSON of each object of a resource, such as {@code services}. */
    public StandInApi(String address, Function<String, Stream<String>> lists) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        this.lists = lists;
        server = HttpServer.create(new InetSocketAddress(address, 0), 0, "/", this::answer);
        server.setExecutor(Thread.ofPlatform().daemon()::start);
        server.start();
    }

    public String url() {
        return "http://" + server.getAddress().getHostString() + ":"
                + server.getAddress().getPort();
    }

    public boolean isWatched() {
        return watches.keySet().containsAll(List.of("services", "endpointslices"));
    }

    public Event event(String resource, String object) {
        return new Event(resource, Protobuf.watchEvent(object.replace("\"123456\"", "\"" + ++version + '"')));
    }

    public void send(Event event) {
        try {
            OutputStream watch = requireNonNull(watches.get(event.resource));
            watch.write(event.bytes);
            watch.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        server.stop(0);
    }

    private void answer(HttpExchange exchange) throws IOException {
        String resource = exchange.getRequestURI().getPath().replaceFirst(".*/", "");
        boolean watch = String.valueOf(exchange.getRequestURI().getQuery()).contains("watch=true");
        boolean protobuf = watch
                && String.valueOf(exchange.getRequestHeaders().getFirst("Accept"))
                        .contains(Envelopes.MEDIA_TYPE);
        exchange.getResponseHeaders()
                .add("Content-Type", protobuf ? Envelopes.MEDIA_TYPE + ";stream=watch" : "application/json");
        exchange.sendResponseHeaders(HttpURLConnection.HTTP_OK, 0);
        if (watch) {
            exchange.getResponseBody().flush();
            watches.put(resource, exchange.getResponseBody());
            return;
        }
        try (Writer out = new BufferedWriter(new OutputStreamWriter(exchange.getResponseBody(), UTF_8))) {
            out.write("{\"metadata\":{\"resourceVersion\":\"123456\"},\"items\":[");
            for (Iterator<String> items = lists.apply(resource).iterator(); items.hasNext(); ) {
                out.write(items.next() + (items.hasNext() ? "," : ""));
            }
            out.write("]}");
        }
    }
}
