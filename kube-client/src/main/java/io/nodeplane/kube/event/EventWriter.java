package io.nodeplane.kube.event;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ApiException;
import io.nodeplane.kube.retry.Backoff;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Queues Events, folds repeats together, and writes them at a limited rate. They wait out an outage of the server. */
public final class EventWriter implements Consumer<Event> {
    private static final Logger log = LoggerFactory.getLogger(EventWriter.class);
    private static final int MOST_WAITING = 1000;

    /** One at a time, the Events of a hundred starting pods would each wait for all the round trips before them. */
    private static final int MOST_AT_ONCE = 8;

    private static final Duration BETWEEN_REPEATS = Duration.ofSeconds(10);
    private static final Duration REPEAT_POLL = Duration.ofSeconds(1);
    private static final Backoff RETRIES = new Backoff(Duration.ofMillis(500), Duration.ofSeconds(10));

    private record Written(String name, int count, Instant time) {}

    private final ApiClient client;
    private final Reporter reporter;
    private final String nodeName;
    private final Duration spacing;
    private final int burst;
    private final Map<Event, Reporter.Occurrences> waiting = new LinkedHashMap<>();
    private final Cache<Event, Written> written = Caffeine.newBuilder()
            .expireAfterWrite(Duration.ofMinutes(10))
            .maximumSize(1024)
            .executor(Runnable::run)
            .build();

    /** When all Events so far would have been written, had none come in a burst. */
    private long evenPaceNanos = System.nanoTime();

    /** A rate of zero is no limit. */
    public EventWriter(ApiClient client, Reporter reporter, String nodeName, double perSecond, int burst) {
        this.client = client;
        this.reporter = reporter;
        this.nodeName = nodeName;
        this.spacing = perSecond > 0 ? Duration.ofNanos((long) (1e9 / perSecond)) : Duration.ZERO;
        this.burst = Math.max(1, burst);
    }

    /** Events wait until this is called. */
    public void start() {
        Thread.ofVirtual().name("events").start(this::writeForever);
    }

    @Override
    public synchronized void accept(Event event) {
        Instant now = Instant.now();
        if (waiting.size() < MOST_WAITING) {
            waiting.merge(
                    event,
                    new Reporter.Occurrences(1, now, now),
                    (old, _) -> new Reporter.Occurrences(old.count() + 1, old.first(), now));
            notifyAll();
        }
    }

    private void writeForever() {
        try {
            int failures = 0;
            while (true) {
                List<Map.Entry<Event, Reporter.Occurrences>> due = awaitDue();
                pace(due.size());
                AtomicBoolean failed = new AtomicBoolean();
                try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
                    due.forEach(entry -> threads.execute(() -> {
                        if (!tryWrite(entry.getKey(), entry.getValue())) {
                            failed.set(true);
                        }
                    }));
                }
                failures = failed.get() ? failures + 1 : 0;
                Thread.sleep(RETRIES.jitteredAfter(failures));
            }
        } catch (InterruptedException _) {
            // The process is ending.
        }
    }

    private synchronized List<Map.Entry<Event, Reporter.Occurrences>> awaitDue() throws InterruptedException {
        while (true) {
            List<Map.Entry<Event, Reporter.Occurrences>> due = waiting.entrySet().stream()
                    .filter(entry -> isDue(entry.getKey()))
                    .limit(Math.min(MOST_AT_ONCE, burst))
                    .map(Map.Entry::copyOf)
                    .toList();
            if (!due.isEmpty()) {
                return due;
            }
            wait(waiting.isEmpty() ? 0 : REPEAT_POLL.toMillis());
        }
    }

    private boolean isDue(Event event) {
        Written before = written.getIfPresent(event);
        return before == null || before.time().plus(BETWEEN_REPEATS).isBefore(Instant.now());
    }

    private void pace(int events) throws InterruptedException {
        long now = System.nanoTime();
        evenPaceNanos = now + Math.max(0, evenPaceNanos - now) + events * spacing.toNanos();
        Thread.sleep(Duration.ofNanos(evenPaceNanos - now).minus(spacing.multipliedBy(burst)));
    }

    /** Returns false if it is worth another try. */
    private boolean tryWrite(Event event, Reporter.Occurrences times) {
        try {
            write(event, times);
        } catch (IOException | InterruptedException e) {
            if (!(e instanceof ApiException refusal && refusal.isFinal())) {
                return false;
            }
            // A namespace that is being deleted refuses them all, so only a missing right is worth a warning.
            log.atLevel(String.valueOf(e.getMessage()).contains("cannot create") ? Level.WARN : Level.DEBUG)
                    .log("The API server refused the Event {}: {}", event.reason(), e.getMessage());
            written.invalidate(event);
        } catch (RuntimeException e) {
            log.warn("Cannot write the Event {}", event.reason(), e);
        }
        forget(event, times.count());
        return true;
    }

    private void write(Event event, Reporter.Occurrences times) throws IOException, InterruptedException {
        Written before = written.getIfPresent(event);
        if (before == null) {
            String name = reporter.create(client, nodeName, event, times);
            written.put(event, new Written(name, times.count(), Instant.now()));
        } else {
            int count = before.count() + times.count();
            reporter.repeat(client, event, before.name(), count, times.last());
            written.put(event, new Written(before.name(), count, Instant.now()));
        }
    }

    /** Those that have happened during the write stay in the queue. */
    private synchronized void forget(Event event, int count) {
        waiting.computeIfPresent(event, (_, now) -> {
            int left = now.count() - count;
            return left == 0 ? null : new Reporter.Occurrences(left, now.first(), now.last());
        });
    }
}
