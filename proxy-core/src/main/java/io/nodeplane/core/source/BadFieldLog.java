package io.nodeplane.core.source;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.kube.retry.Recent;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Reports the fields that were left out of objects: a line for an object, and only so many objects in ten minutes. */
final class BadFieldLog {
    static final int MOST_OBJECTS = 50;

    private final Consumer<String> complaints;
    private final Recent<ObjectName> recent;

    BadFieldLog(Consumer<String> complaints, LongSupplier nanoTime) {
        this.complaints = complaints;
        this.recent = new Recent<>(Duration.ofMinutes(10), nanoTime);
    }

    void report(String kind, ObjectName name, List<String> problems) {
        if (recent.size() >= MOST_OBJECTS || !recent.add(name)) {
            return;
        }
        complaints.accept(kind + " " + name + ": ignoring " + problems.getFirst()
                + (problems.size() > 1 ? " (and " + (problems.size() - 1) + " more)" : "")
                + (recent.size() == MOST_OBJECTS
                        ? "; further " + kind + "s with bad fields are not logged for now"
                        : ""));
    }
}
