package io.nodeplane.core.event;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.kube.event.Event;
import io.nodeplane.kube.retry.Recent;
import java.time.Duration;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Logs each warning and forwards each Event, but an identical Event only once in ten minutes. */
public final class ProxyEventRecorder implements ProxyEvents {
    private static final Logger log = LoggerFactory.getLogger(ProxyEventRecorder.class);

    private final Event.Subject node;
    private final Consumer<Event> sink;
    private final Recent<Event> recent = new Recent<>(Duration.ofMinutes(10), System::nanoTime);

    public ProxyEventRecorder(String nodeName, Consumer<Event> sink) {
        this.node = new Event.Subject("", "Node", "", nodeName, "", "");
        this.sink = sink;
    }

    @Override
    public void nodeNormal(String reason, String action, String note) {
        emit(new Event(node, false, reason, action, note));
    }

    @Override
    public void nodeWarning(String reason, String action, String note) {
        emit(new Event(node, true, reason, action, note));
    }

    @Override
    public void serviceWarning(ObjectName service, String uid, String reason, String action, String note) {
        Event.Subject subject = new Event.Subject("", "Service", service.namespace(), service.name(), uid, "");
        emit(new Event(subject, true, reason, action, note));
    }

    private void emit(Event event) {
        if (!recent.add(event)) {
            return;
        }
        if (event.subject().equals(node)) {
            log.atLevel(event.warning() ? Level.WARN : Level.DEBUG).log("{}: {}", event.reason(), event.message());
        } else {
            log.warn("{}: {}: {}", event.reason(), event.subject(), event.message());
        }
        sink.accept(event);
    }
}
