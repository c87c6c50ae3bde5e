package io.nodeplane.daemon.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Lists from a server whose objects are lines: a number, and then spaces up to the object's size. */
class PageSizerTest {
    private final HttpClient client = HttpClient.newHttpClient();
    private final PageSizer sizer = new PageSizer();
    private final List<Integer> limitsAsked = new CopyOnWriteArrayList<>();
    private final List<Integer> pageBytes = new ArrayList<>();
    private HttpServer server;
    private volatile List<Integer> sizes = List.of();
    private volatile boolean ignoresLimit;

    @BeforeEach
    void serve() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0, "/", this::answer);
        server.start();
    }

    @AfterEach
    void stop() {
        server.stop(0);
        client.shutdownNow();
    }

    @Test
    void ordinaryObjectsComeInWholePagesEachAskedForOnce() {
        sizes = Collections.nCopies(2000, 1500);

        listAll();

        assertThat(limitsAsked).containsExactly(500, 500, 500, 500);
    }

    @Test
    void pagesShrinkForLargeObjectsAnywhereAndGrowAgain() {
        List<Integer> large = Collections.nCopies(40, 250_000);
        List<Integer> small = Collections.nCopies(2000, 100);
        sizes = Stream.of(large, small, large, small).flatMap(List::stream).toList();

        listAll();

        assertThat(pageBytes).allMatch(bytes -> bytes <= PageSizer.LARGEST_PAGE);
        assertThat(limitsAsked).endsWith(500).hasSizeLessThan(80);
    }

    @Test
    void oneObjectPassesAtAnySize() {
        sizes = List.of(100, 2 * PageSizer.LARGEST_PAGE, 100);

        listAll();

        assertThat(pageBytes).contains(2 * PageSizer.LARGEST_PAGE);
    }

    @Test
    void aServerThatIgnoresTheLimitCanStillBeListed() {
        sizes = Collections.nCopies(20, 250_000);
        ignoresLimit = true;

        listAll();

        assertThat(pageBytes).containsExactly(5_000_000);
    }

    /** Every object must come once, and in order. */
    private void listAll() {
        List<Integer> listed = new ArrayList<>();
        while (listed.size() < sizes.size()) {
            URI url = URI.create("http://localhost:%d/?continue=%d&limit=500"
                    .formatted(server.getAddress().getPort(), listed.size()));
            String page = sizer.send(
                            HttpRequest.newBuilder(url).build(),
                            HttpResponse.BodyHandlers.ofString(),
                            client::sendAsync)
                    .join()
                    .body();
            pageBytes.add(page.length());
            page.lines().map(String::strip).map(Integer::valueOf).forEach(listed::add);
        }
        assertThat(listed).isEqualTo(IntStream.range(0, sizes.size()).boxed().toList());
    }

    private void answer(HttpExchange exchange) throws IOException {
        String[] query = exchange.getRequestURI().getQuery().split("[=&]", -1);
        int first = Integer.parseInt(query[1]);
        int limit = Integer.parseInt(query[3]);
        limitsAsked.add(limit);
        try (exchange) {
            exchange.sendResponseHeaders(200, 0);
            for (int i = first; i < sizes.size() && (ignoresLimit || i < first + limit); i++) {
                String number = Integer.toString(i);
                exchange.getResponseBody()
                        .write((number + " ".repeat(sizes.get(i) - number.length() - 1) + "\n").getBytes(UTF_8));
            }
        }
    }
}
