package io.nodeplane.kube.event;

import static io.nodeplane.kube.client.TestClients.json;
import static io.nodeplane.kube.client.TestClients.refusal;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.kube.client.TestClients;
import java.util.Collections;
import java.util.stream.Stream;
import mockwebserver3.MockWebServer;
import mockwebserver3.RecordedRequest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

@Timeout(120)
class EventWriterTest {
    private static final Event.Subject POD = new Event.Subject("v1", "Pod", "shop", "web", "uid", "");

    @Test
    void repeatsAreFoldedAndOutliveAnOutage() throws Exception {
        try (MockWebServer server = TestClients.startedServer()) {
            server.enqueue(refusal(503, "restarting").build());
            server.enqueue(json("{}"));
            EventWriter writer = new EventWriter(TestClients.of(server), Reporter.KUBELET, "node-a", 0, 1);
            Collections.nCopies(3, new Event(POD, true, "Unhealthy", "", "no answer"))
                    .forEach(writer);

            writer.start();

            server.takeRequest();
            RecordedRequest request = server.takeRequest();
            assertThat(request.getTarget()).isEqualTo("/api/v1/namespaces/shop/events");
            JsonNode event = JsonMapper.shared().readTree(request.getBody().utf8());
            assertThat(Stream.of("/count", "/type", "/source/host", "/involvedObject/name")
                            .map(path -> event.at(path).asString()))
                    .containsExactly("3", "Warning", "node-a", "web");
        }
    }

    @Test
    void anEventThatIsRefusedHoldsUpNoOtherAndALongNoteIsCutBetweenCharacters() throws Exception {
        try (MockWebServer server = TestClients.startedServer()) {
            server.enqueue(refusal(422, "invalid").build());
            server.enqueue(json("{}"));
            EventWriter writer = new EventWriter(TestClients.of(server), Reporter.KUBE_PROXY, "node-a", 0, 1);
            writer.accept(new Event(POD, false, "First", "Sync", ""));
            writer.accept(new Event(POD, false, "Second", "Sync", "€".repeat(500)));

            writer.start();

            server.takeRequest();
            RecordedRequest request = server.takeRequest();
            assertThat(request.getTarget()).isEqualTo("/apis/events.k8s.io/v1/namespaces/shop/events");
            assertThat(JsonMapper.shared()
                            .readTree(request.getBody().utf8())
                            .path("note")
                            .asString())
                    .isEqualTo("€".repeat(341));
        }
    }
}
