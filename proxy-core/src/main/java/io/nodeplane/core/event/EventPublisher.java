package io.nodeplane.core.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.api.model.MicroTime;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.nodeplane.core.cluster.ObjectName;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes Events to the API server from a thread of its own. They are advice, so a full queue drops them. */
public final class EventPublisher implements Consumer<Event> {
    private static final Logger log = LoggerFactory.getLogger(EventPublisher.class);
    private static final DateTimeFormatter MICROSECONDS =
            DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HH:mm:ss.SSSSSS'Z'").withZone(ZoneOffset.UTC);
    private static final int LONGEST_NOTE_BYTES = 1024;
    private static final int ATTEMPTS = 12;
    private static final Duration RETRY = Duration.ofSeconds(10);

    private record Timed(Event event, Instant time) {}

    private final KubernetesClient client;
    private final String nodeName;
    private final Duration spacing;
    private final BlockingQueue<Timed> queue = new ArrayBlockingQueue<>(1000);

    public EventPublisher(KubernetesClient client, String nodeName, double requestsPerSecond) {
        this.client = client;
        this.nodeName = nodeName;
        this.spacing = requestsPerSecond > 0 ? Duration.ofMillis((long) (1000 / requestsPerSecond)) : Duration.ZERO;
    }

    @Override
    public void accept(Event event) {
        if (!queue.offer(new Timed(event, Instant.now()))) {
            log.debug("Too many Events are waiting; dropped {}", event);
        }
    }

    /** Publishes until interrupted. */
    public void run() throws InterruptedException {
        while (true) {
            Timed next = queue.take();
            for (int attempt = 1; !publish(next) && attempt < ATTEMPTS; attempt++) {
                Thread.sleep(RETRY);
            }
            Thread.sleep(spacing);
        }
    }

    /** Returns false if another try could succeed. */
    private boolean publish(Timed timed) {
        try {
            client.resource(toApi(timed.event(), timed.time())).create();
            return true;
        } catch (KubernetesClientException e) {
            boolean refused = e.getCode() >= 400 && e.getCode() < 500 && e.getCode() != 401 && e.getCode() != 429;
            if (refused) {
                log.warn(
                        "The API server refused the Event {}: {}", timed.event().reason(), e.getMessage());
            }
            return refused;
        }
    }

    private io.fabric8.kubernetes.api.model.events.v1.Event toApi(Event event, Instant time) {
        ObjectName subject = event.regarding();
        var regarding = new ObjectReference();
        regarding.setKind(event.kind());
        regarding.setNamespace(subject.namespace());
        regarding.setName(subject.name());
        regarding.setUid(event.uid());

        var metadata = new ObjectMeta();
        metadata.setNamespace(subject.namespace().isEmpty() ? "default" : subject.namespace());
        metadata.setName(cut(subject.name(), 230) + "."
                + Long.toHexString(TimeUnit.SECONDS.toNanos(time.getEpochSecond()) + time.getNano()));

        var api = new io.fabric8.kubernetes.api.model.events.v1.Event();
        api.setMetadata(metadata);
        api.setRegarding(regarding);
        api.setEventTime(new MicroTime(MICROSECONDS.format(time)));
        api.setType(event.warning() ? "Warning" : "Normal");
        api.setReason(event.reason());
        api.setAction(event.action());
        api.setNote(cut(event.note(), LONGEST_NOTE_BYTES));
        // Dashboards and alerts select on this name.
        api.setReportingController("kube-proxy");
        api.setReportingInstance(cut("kube-proxy-" + nodeName, 128));
        return api;
    }

    private static String cut(String text, int bytes) {
        var characters = CharBuffer.wrap(text);
        UTF_8.newEncoder().encode(characters, ByteBuffer.allocate(bytes), true);
        return text.substring(0, characters.position());
    }
}
