package io.nodeplane.core.event;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.time.Recent;
import java.time.Duration;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Logs each warning and passes each Event on, but the same one only once in ten minutes. */
public final class EventRecorder implements Events {
    private static final Logger log = LoggerFactory.getLogger(EventRecorder.class);

    private final ObjectName node;
    private final Consumer<Event> sink;
    private final Recent<Event> recent = new Recent<>(Duration.ofMinutes(10), System::nanoTime);

    public EventRecorder(String nodeName, Consumer<Event> sink) {
        this.node = new ObjectName("", nodeName);
        this.sink = sink;
    }

    @Override
    public void nodeNormal(String reason, String action, String note) {
        emit(new Event("Node", node, "", false, reason, action, note));
    }

    @Override
    public void nodeWarning(String reason, String action, String note) {
        emit(new Event("Node", node, "", true, reason, action, note));
    }

    @Override
    public void serviceWarning(ObjectName service, String uid, String reason, String action, String note) {
        emit(new Event("Service", service, uid, true, reason, action, note));
    }

    private void emit(Event event) {
        if (!recent.add(event)) {
            return;
        }
        if (event.regarding().equals(node)) {
            log.atLevel(event.warning() ? Level.WARN : Level.DEBUG).log("{}: {}", event.reason(), event.note());
        } else {
            log.warn("{}: Service {}: {}", event.reason(), event.regarding(), event.note());
        }
        sink.accept(event);
    }
}
