package io.nodeplane.kube.event;

import static io.nodeplane.document.Unset.or;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import tools.jackson.databind.JsonNode;

/**
 * The component in whose name Events are written. Dashboards and alerts select on that name, and roles grant the API
 * group that the component itself uses.
 */
public enum Reporter {
    /** Writes to {@code events.k8s.io}. */
    KUBE_PROXY,
    /** Writes to the core group, and counts repeats. */
    KUBELET;

    private static final DateTimeFormatter MICROSECONDS =
            DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HH:mm:ss.SSSSSS'Z'").withZone(ZoneOffset.UTC);

    private static final int LONGEST_NOTE = 1024;
    private static final int LONGEST_MESSAGE = 4096;
    private static final int LONGEST_INSTANCE = 128;

    /** Leaves room for the time that follows. */
    private static final int LONGEST_NAME_PREFIX = 230;

    /** How often an Event has happened since it was last written. */
    record Occurrences(int count, Instant first, Instant last) {}

    private record Metadata(String name) {}

    private record EventsV1Event(
            Metadata metadata,
            Event.Subject regarding,
            String eventTime,
            String type,
            String reason,
            String action,
            String note,
            String reportingController,
            String reportingInstance) {}

    private record CoreEvent(
            Metadata metadata,
            Event.Subject involvedObject,
            String type,
            String reason,
            String message,
            int count,
            String firstTimestamp,
            String lastTimestamp,
            EventSource source,
            String reportingComponent,
            String reportingInstance) {}

    private record EventSource(String component, String host) {}

    private record Repeat(int count, String lastTimestamp) {}

    /** Returns the new object's name. */
    String create(ApiClient client, String nodeName, Event event, Occurrences times)
            throws IOException, InterruptedException {
        Metadata metadata = new Metadata(cut(event.subject().name(), LONGEST_NAME_PREFIX) + "."
                + Long.toHexString(ChronoUnit.NANOS.between(Instant.EPOCH, times.first())));
        Record object = switch (this) {
            case KUBE_PROXY ->
                new EventsV1Event(
                        metadata,
                        event.subject(),
                        MICROSECONDS.format(times.first()),
                        event.type(),
                        event.reason(),
                        event.action(),
                        cut(event.message(), LONGEST_NOTE),
                        "kube-proxy",
                        cut("kube-proxy-" + nodeName, LONGEST_INSTANCE));
            case KUBELET ->
                new CoreEvent(
                        metadata,
                        event.subject(),
                        event.type(),
                        event.reason(),
                        cut(event.message(), LONGEST_MESSAGE),
                        times.count(),
                        seconds(times.first()),
                        seconds(times.last()),
                        new EventSource("kubelet", nodeName),
                        "kubelet",
                        nodeName);
        };
        client.post(collectionOf(event), object, JsonNode.class);
        return metadata.name();
    }

    /** Raises the count of an Event that has been created. */
    void repeat(ApiClient client, Event event, String name, int count, Instant last)
            throws IOException, InterruptedException {
        if (this == KUBELET) {
            client.merge(collectionOf(event) + ApiClient.path("/%s", name), new Repeat(count, seconds(last)));
        }
    }

    private String collectionOf(Event event) {
        return ApiClient.path(
                (this == KUBELET ? "/api/v1" : "/apis/events.k8s.io/v1") + "/namespaces/%s/events",
                or(event.subject().namespace(), "default"));
    }

    private static String seconds(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS).toString();
    }

    private static String cut(String text, int bytes) {
        CharBuffer characters = CharBuffer.wrap(text);
        UTF_8.newEncoder().encode(characters, ByteBuffer.allocate(bytes), true);
        return text.substring(0, characters.position());
    }
}
