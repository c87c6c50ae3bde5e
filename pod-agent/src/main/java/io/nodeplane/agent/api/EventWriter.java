package io.nodeplane.agent.api;

import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.EventSource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.nodeplane.agent.loop.Job;
import io.nodeplane.agent.loop.Loop;
import io.nodeplane.agent.loop.Times;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Logs Events and writes them to the API, folding repeats into a count. They are advice, so too many are dropped. */
public final class EventWriter implements Events {
    private static final Logger log = LoggerFactory.getLogger(EventWriter.class);
    private static final int MOST_WAITING = 1000;

    /** One at a time, the Events of a hundred starting pods would each wait for all the round trips before them. */
    private static final int MOST_AT_ONCE = 8;

    private static final int MOST_MESSAGES = 10;
    private static final int LONGEST_MESSAGE = 4096;
    private static final Duration BETWEEN_REPEATS = Duration.ofSeconds(10);

    private record Waiting(int count, Instant first, Instant last) {}

    private record Written(String name, int count, Instant time) {}

    private record Repeat(int count, String lastTimestamp) {}

    private final Optional<Api> api;
    private final String nodeName;
    private final Duration spacing;
    private final int burst;
    private final Loop loop = new Loop("write an Event", this::writeNext);
    private final Map<Note, Waiting> waiting = new LinkedHashMap<>();
    private final Cache<Note, Written> written = recent();
    private final Cache<Note, Boolean> logged = recent();

    /** How many different messages each note has had, keyed by the note without its message. */
    private final Cache<Note, AtomicInteger> variety = recent();

    /** When all Events so far would have been written, had none come in a burst. */
    private long evenPaceNanos = System.nanoTime();

    public EventWriter(Optional<Api> api, String nodeName, int perSecond, int burst) {
        this.burst = burst;
        this.api = api;
        this.nodeName = nodeName;
        this.spacing = perSecond > 0 ? Duration.ofSeconds(1).dividedBy(perSecond) : Duration.ZERO;
    }

    public void start() {
        loop.start();
    }

    @Override
    public void emit(Note note) {
        if (logged.getIfPresent(note) == null) {
            Note kind = new Note(note.subject(), note.warning(), note.reason(), "");
            if (variety.get(kind, _ -> new AtomicInteger()).incrementAndGet() > MOST_MESSAGES) {
                return;
            }
            logged.put(note, true);
            ObjectReference subject = note.subject();
            String name = (subject.getNamespace() == null ? "" : subject.getNamespace() + "/") + subject.getName();
            log.atLevel(note.warning() ? Level.WARN : Level.DEBUG)
                    .log("{} {}: {}: {}", subject.getKind(), name, note.reason(), note.message());
        }
        Instant now = Instant.now();
        synchronized (waiting) {
            if (api.isPresent() && waiting.size() < MOST_WAITING) {
                waiting.merge(
                        note, new Waiting(1, now, now), (old, _) -> new Waiting(old.count() + 1, old.first(), now));
            }
        }
        loop.wake();
    }

    private Duration writeNext() throws IOException, InterruptedException {
        List<Map.Entry<Note, Waiting>> due;
        synchronized (waiting) {
            if (waiting.isEmpty()) {
                return Loop.WHEN_WOKEN;
            }
            due = waiting.entrySet().stream()
                    .filter(entry -> isDue(entry.getKey()))
                    .limit(Math.min(MOST_AT_ONCE, burst))
                    .map(Map.Entry::copyOf)
                    .toList();
        }
        if (due.isEmpty()) {
            return Duration.ofSeconds(1);
        }
        long now = System.nanoTime();
        evenPaceNanos = now + Math.max(0, evenPaceNanos - now) + due.size() * spacing.toNanos();
        Thread.sleep(Duration.ofNanos(evenPaceNanos - now).minus(spacing.multipliedBy(burst)));
        Job.all(due.stream()
                .<Job.Work>map(entry -> () -> deliver(entry.getKey(), entry.getValue()))
                .toList());
        return Duration.ZERO;
    }

    private void deliver(Note note, Waiting taken) throws IOException, InterruptedException {
        try {
            write(api.orElseThrow(), note, taken);
        } catch (ApiException e) {
            if (!e.isFinal()) {
                throw e;
            }
            log.debug("The API server refused the Event {}: {}", note.reason(), e.getMessage());
            written.invalidate(note);
        }
        synchronized (waiting) {
            waiting.computeIfPresent(
                    note,
                    (_, now) -> now.count() == taken.count()
                            ? null
                            : new Waiting(now.count() - taken.count(), now.first(), now.last()));
        }
    }

    private boolean isDue(Note note) {
        Written before = written.getIfPresent(note);
        return before == null || before.time().plus(BETWEEN_REPEATS).isBefore(Instant.now());
    }

    private void write(Api api, Note note, Waiting times) throws IOException, InterruptedException {
        String events = Api.path(
                "/api/v1/namespaces/%s/events",
                requireNonNullElse(note.subject().getNamespace(), "default"));
        Written before = written.getIfPresent(note);
        if (before != null) {
            int count = before.count() + times.count();
            api.merge(events + Api.path("/%s", before.name()), new Repeat(count, Times.stamp(times.last())));
            written.put(note, new Written(before.name(), count, Instant.now()));
            return;
        }
        Event event = new Event();
        event.setMetadata(new ObjectMeta());
        String subject = note.subject().getName();
        event.getMetadata()
                .setName(subject.substring(0, Math.min(subject.length(), 230)) + "."
                        + Long.toHexString(ChronoUnit.NANOS.between(Instant.EPOCH, times.first())));
        event.setInvolvedObject(note.subject());
        event.setType(note.warning() ? "Warning" : "Normal");
        event.setReason(note.reason());
        event.setMessage(note.message().substring(0, Math.min(note.message().length(), LONGEST_MESSAGE)));
        event.setCount(times.count());
        event.setFirstTimestamp(Times.stamp(times.first()));
        event.setLastTimestamp(Times.stamp(times.last()));
        // Dashboards and alerts select on this name.
        event.setSource(new EventSource("kubelet", nodeName));
        event.setReportingComponent("kubelet");
        event.setReportingInstance(nodeName);
        api.post(events, event, Event.class);
        written.put(note, new Written(event.getMetadata().getName(), times.count(), Instant.now()));
    }

    private static <V> Cache<Note, V> recent() {
        return Caffeine.newBuilder()
                .expireAfterWrite(Duration.ofMinutes(10))
                .maximumSize(1024)
                .executor(Runnable::run)
                .build();
    }
}
