package io.nodeplane.core.source;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.nodeplane.core.cluster.ObjectName;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Reports the fields that were left out of objects: a line for an object, and only so many objects in ten minutes. */
final class BadFields {
    static final int MOST_OBJECTS = 50;

    private final Consumer<String> complaints;
    private final Cache<ObjectName, Boolean> recent;

    BadFields(Consumer<String> complaints, LongSupplier nanoTime) {
        this.complaints = complaints;
        this.recent = Caffeine.newBuilder()
                .expireAfterWrite(Duration.ofMinutes(10))
                .ticker(nanoTime::getAsLong)
                .executor(Runnable::run)
                .build();
    }

    void report(String kind, ObjectName name, List<String> problems) {
        recent.cleanUp();
        if (recent.estimatedSize() >= MOST_OBJECTS || recent.asMap().putIfAbsent(name, true) != null) {
            return;
        }
        complaints.accept(kind + " " + name + ": ignoring " + problems.getFirst()
                + (problems.size() > 1 ? " (and " + (problems.size() - 1) + " more)" : "")
                + (recent.estimatedSize() == MOST_OBJECTS
                        ? "; further " + kind + "s with bad fields are not logged for now"
                        : ""));
    }
}
