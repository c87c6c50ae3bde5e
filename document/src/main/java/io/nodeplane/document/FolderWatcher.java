package io.nodeplane.document;

import static java.nio.file.StandardWatchEventKinds.ENTRY_CREATE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_DELETE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_MODIFY;

import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.WatchEvent;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Waits for the files of a folder to change. Its caller reads them again after each wait, whether or not one did, as
 * inotify misses a link whose target has changed, and a folder that was replaced.
 */
public final class FolderWatcher implements AutoCloseable {
    /** Used when the folder is missing, or the user's inotify watches are used up. */
    private static final Duration POLL_PERIOD = Duration.ofSeconds(2);

    /** Bounds the wait for quiet, so that a folder which is written all the time is still read. */
    private static final int MOST_SETTLES = 10;

    private final Duration settle;
    private @Nullable WatchService service;
    private Optional<Path> watched = Optional.empty();

    /** A save is a burst of writes, so a wait ends only once the folder has been quiet for {@code settle}. */
    public FolderWatcher(Duration settle) {
        this.settle = settle;
    }

    /** Call before each reading. It costs nothing for the same folder, and picks up a new one of the same name. */
    public void watch(Path folder) {
        try {
            if (service == null) {
                service = folder.getFileSystem().newWatchService();
            }
            folder.register(service, ENTRY_CREATE, ENTRY_DELETE, ENTRY_MODIFY);
            watched = Optional.of(folder);
        } catch (IOException _) {
            watched = Optional.empty();
        }
    }

    /** Returns the files that are known to have changed since the last wait. */
    public Set<Path> await(Duration longest) throws InterruptedException {
        Set<Path> changed = new HashSet<>();
        if (service == null || watched.isEmpty()) {
            Thread.sleep(Collections.min(List.of(longest, POLL_PERIOD)));
            return changed;
        }
        WatchKey key = service.poll(longest.toNanos(), TimeUnit.NANOSECONDS);
        for (int settles = 0; key != null; settles++) {
            for (WatchEvent<?> event : key.pollEvents()) {
                if (event.context() instanceof Path name) {
                    changed.add(watched.get().resolve(name));
                }
            }
            key.reset();
            key = settles < MOST_SETTLES ? service.poll(settle.toNanos(), TimeUnit.NANOSECONDS) : null;
        }
        return changed;
    }

    @Override
    public void close() throws IOException {
        if (service != null) {
            service.close();
        }
    }
}
