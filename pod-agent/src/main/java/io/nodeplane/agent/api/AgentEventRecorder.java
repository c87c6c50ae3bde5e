package io.nodeplane.agent.api;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.nodeplane.kube.event.Event;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Logs each different Event once, and passes them on. A subject gets only so many messages for one reason. */
public final class AgentEventRecorder implements AgentEvents {
    private static final Logger log = LoggerFactory.getLogger(AgentEventRecorder.class);
    private static final int MOST_MESSAGES = 10;

    private record Topic(Event.Subject subject, String reason) {}

    private final Consumer<Event> sink;
    private final Cache<Topic, Set<String>> messages = Caffeine.newBuilder()
            .expireAfterWrite(Duration.ofMinutes(10))
            .maximumSize(1024)
            .executor(Runnable::run)
            .build();

    public AgentEventRecorder(Consumer<Event> sink) {
        this.sink = sink;
    }

    @Override
    public void emit(Event event) {
        Set<String> seen =
                messages.get(new Topic(event.subject(), event.reason()), _ -> ConcurrentHashMap.newKeySet(1));
        if (seen.size() < MOST_MESSAGES && seen.add(event.message())) {
            log.atLevel(event.warning() ? Level.WARN : Level.DEBUG)
                    .log("{}: {}: {}", event.subject(), event.reason(), event.message());
        }
        if (seen.contains(event.message())) {
            sink.accept(event);
        }
    }
}
