package io.nodeplane.cri.log;

import io.nodeplane.agent.task.Loop;
import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.StandardWatchEventKinds;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Tells followers when their log's folder changes, through one inotify instance that the first of them opens. */
public final class LogWatcher {
    private final Map<WatchKey, Set<Runnable>> listeners = new HashMap<>();
    private @Nullable WatchService service;

    /**
     * The listener must not block. Returns a callback that unsubscribes. Fails if the user's inotify watches are used
     * up.
     */
    public synchronized Runnable subscribe(Path log, Runnable listener) throws IOException {
        if (service == null) {
            WatchService opened = log.getFileSystem().newWatchService();
            new Loop("watch the logs", () -> announce(opened.take())).start();
            service = opened;
        }
        WatchKey key = log.resolveSibling("")
                .register(service, StandardWatchEventKinds.ENTRY_CREATE, StandardWatchEventKinds.ENTRY_MODIFY);
        listeners.computeIfAbsent(key, _ -> new HashSet<>()).add(listener);
        return () -> unsubscribe(key, listener);
    }

    private synchronized void unsubscribe(WatchKey key, Runnable listener) {
        Set<Runnable> left = listeners.getOrDefault(key, new HashSet<>());
        left.remove(listener);
        if (left.isEmpty()) {
            listeners.remove(key);
            key.cancel();
        }
    }

    private synchronized Duration announce(WatchKey key) {
        var _ = key.pollEvents();
        key.reset();
        listeners.getOrDefault(key, Set.of()).forEach(Runnable::run);
        return Duration.ZERO;
    }
}
