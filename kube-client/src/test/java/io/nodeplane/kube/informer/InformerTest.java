package io.nodeplane.kube.informer;

import static io.nodeplane.kube.client.TestClients.json;
import static io.nodeplane.kube.client.TestClients.refusal;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.kube.client.TestClients;
import java.io.IOException;
import java.net.URLDecoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import mockwebserver3.MockResponse;
import mockwebserver3.MockWebServer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class InformerTest {
    private static final String SERVICES = "/api/v1/services?fieldSelector=spec.clusterIP!=None";

    private final List<String> heard = new CopyOnWriteArrayList<>();
    private MockWebServer server;
    private Informer<Integer> informer;

    @BeforeEach
    void serve() throws IOException {
        server = TestClients.startedServer();
    }

    @AfterEach
    void stop() {
        informer.close();
        server.close();
    }

    @Test
    void theFirstListComesFromTheWatchCacheAndEachWatchGoesOnFromTheLast() throws Exception {
        follow(
                list(5, object("a", 1), object("b", 2)),
                json(event("MODIFIED", object("a", 6))
                        + event("DELETED", object("b", 7))
                        + event("BOOKMARK", object("", 9))));

        assertThat(requests(3))
                .containsExactly(
                        SERVICES + "&resourceVersion=0&limit=500",
                        SERVICES + "&watch&resourceVersion=5",
                        SERVICES + "&watch&resourceVersion=9");
        assertThat(heard).containsExactly("n/a=1", "n/b=2", "listed", "n/a=6", "n/b gone");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anExpiredWatchLeadsToAListThatDeliversOnlyWhatChanged(boolean outright) throws Exception {
        follow(
                list(5, object("a", 1), object("b", 2), object("c", 3)),
                outright ? refusal(410, "too old").build() : json(event("ERROR", "{\"code\": 410}")),
                list(8, object("a", 1), object("b", 7)));

        assertThat(requests(4)).element(2).isEqualTo(SERVICES + "&resourceVersion=5");
        assertThat(heard).endsWith("listed", "n/b=7", "n/c gone", "listed");
    }

    @Test
    void afterARestoreOfEtcdTheListPagesThroughIt() throws Exception {
        follow(
                list(50, object("a", 50)),
                refusal(410, "gone").build(),
                refusal(504, "Timeout: Too large resource version: 50, current: 4")
                        .build(),
                json("{\"metadata\": {\"resourceVersion\": \"4\", \"continue\": \"more\"}, \"items\": ["
                        + object("a", 3) + "]}"),
                list(4, object("b", 4)));

        assertThat(requests(6))
                .endsWith(
                        SERVICES + "&limit=500",
                        SERVICES + "&continue=more&limit=500",
                        SERVICES + "&watch&resourceVersion=4");
        assertThat(heard).containsExactly("n/a=50", "listed", "n/a=3", "n/b=4", "listed");
    }

    @Test
    void aServerThatDoesNotKnowTheOptionalSelectorIsAskedWithoutIt() throws Exception {
        follow(refusal(400, "field label not supported: spec.clusterIP").build(), list(5));

        assertThat(requests(3))
                .endsWith("/api/v1/services?resourceVersion=0&limit=500", "/api/v1/services?watch&resourceVersion=5");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "{}", "[]", "<html>", "{\"metadata\": {\"resourceVersion\": \"4\"}, \"items\": [{}"})
    void aListThatIsNotWholeDeliversNothing(String body) throws Exception {
        follow(json(body), list(5, object("a", 1)));

        requests(3);
        assertThat(heard).containsExactly("n/a=1", "listed");
    }

    @Test
    void anObjectThatCannotBeReadKeepsItsLastValueAndAffectsNoOther() throws Exception {
        String unreadable = object("a", 6).replace("\"value\": 6", "\"value\": \"six\"");
        follow(list(5, object("a", 1)), json(event("MODIFIED", unreadable) + event("ADDED", object("b", 7))));

        requests(3);
        assertThat(heard).containsExactly("n/a=1", "listed", "n/b=7");
    }

    @Test
    void aRefusedWatchIsNotUpAndWaitsAsLongAsItIsTold() throws Exception {
        follow(list(5), refusal(429, "slow down").setHeader("Retry-After", 2).build());
        long start = System.nanoTime();

        requests(3);

        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(1900));
        assertThat(informer.isWatching()).isFalse();
        assertThat(informer.lastFailure()).isEqualTo("slow down");
    }

    @Test
    void aClosedInformerAsksNoMore() throws Exception {
        follow(list(5), refusal(500, "later").setHeader("Retry-After", 1).build());
        requests(2);

        informer.close();

        assertThat(server.takeRequest(2, TimeUnit.SECONDS)).isNull();
    }

    private void follow(MockResponse... answers) throws IOException {
        List.of(answers).forEach(server::enqueue);
        informer = new Informer<>(
                TestClients.of(server),
                Resource.servicesWithClusterIps().withFirstRetry(Duration.ofMillis(1)),
                object -> object.path("value").intValue(),
                new Informer.Handler<>() {
                    @Override
                    public void updated(ObjectKey key, Integer value) {
                        heard.add(key + "=" + value);
                    }

                    @Override
                    public void deleted(ObjectKey key) {
                        heard.add(key + " gone");
                    }

                    @Override
                    public void listed() {
                        heard.add("listed");
                    }
                });
        informer.start();
    }

    /** Waits for that many. What every watch asks for is shortened to one word. */
    private List<String> requests(int count) throws InterruptedException {
        List<String> targets = new ArrayList<>();
        while (targets.size() < count) {
            targets.add(URLDecoder.decode(server.takeRequest().getTarget(), UTF_8)
                    .replaceFirst("watch=true&allowWatchBookmarks=true&timeoutSeconds=[345]\\d\\d", "watch"));
        }
        return targets;
    }

    private static String object(String name, int version) {
        return """
                {"metadata": {"namespace": "n", "name": "%s", "resourceVersion": "%d"}, "value": %2$d}""".formatted(name, version);
    }

    private static MockResponse list(int version, String... objects) {
        return json("""
                {"kind": "List", "metadata": {"resourceVersion": "%d"}, "items": [%s]}""".formatted(version, String.join(",", objects)));
    }

    private static String event(String type, String object) {
        return "{\"type\": \"" + type + "\", \"object\": " + object + "}\n";
    }
}
