package io.nodeplane.core.source;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.document.FolderWatcher;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads the objects from a watched directory, and needs no API server. */
public final class DirectorySource implements Source {
    private static final Logger log = LoggerFactory.getLogger(DirectorySource.class);

    private static final Duration POLL_PERIOD = Duration.ofSeconds(2);

    /** Java's watcher does not tell when a writer closes its file. */
    private static final Duration UNFINISHED_POLL_PERIOD = Duration.ofMillis(100);

    /** Lets a writer finish the burst of writes that one save makes. */
    private static final Duration SETTLE = Duration.ofMillis(10);

    /** Editors empty or move a file before they write it again, so an object must stay away this long to be gone. */
    private static final Duration REMOVAL_GRACE = Duration.ofMillis(500);

    private final Path directory;
    private final ManifestDirectory manifests;
    private final BooleanSupplier rulesExist;
    private boolean readable = true;

    /** The supplier says whether the kernel holds rules from an earlier run. */
    public DirectorySource(Path directory, String nodeName, BooleanSupplier rulesExist) throws IOException {
        requireReadable(directory);
        this.directory = directory;
        this.rulesExist = rulesExist;
        this.manifests = new ManifestDirectory(directory, nodeName, log::error);
    }

    public static void requireReadable(Path directory) throws IOException {
        if (!Files.isDirectory(directory) || !Files.isReadable(directory)) {
            throw new IOException(
                    "--services-dir: " + directory + " is not a readable directory; create it or correct the path");
        }
    }

    @Override
    public void run(Consumer<List<ClusterEvent>> sink) throws InterruptedException, IOException {
        try (FolderWatcher watcher = new FolderWatcher(SETTLE)) {
            scan(watcher, Set.of());
            // After a restart, those rules are all that is left of a broken file's last good content.
            if (manifests.hasUnknownContent() && rulesExist.getAsBoolean()) {
                log.error(
                        "The rules of the last run stay as they are until the broken files are fixed or removed, and all writers have finished");
                while (manifests.hasUnknownContent()) {
                    rescanAfter(POLL_PERIOD, watcher);
                }
            }
            List<ClusterEvent> first = new ArrayList<>(manifests.takeChanges());
            first.add(new ClusterEvent.Listed());
            sink.accept(first);
            while (true) {
                rescanAfter(POLL_PERIOD, watcher);
                long deadline = System.nanoTime() + REMOVAL_GRACE.toNanos();
                while (manifests.hasLostObjects() && deadline - System.nanoTime() > 0) {
                    rescanAfter(Duration.ofNanos(deadline - System.nanoTime()), watcher);
                }
                List<ClusterEvent> changes = manifests.takeChanges();
                if (!changes.isEmpty()) {
                    sink.accept(changes);
                }
            }
        }
    }

    @Override
    public boolean isCurrent() {
        return true;
    }

    @Override
    public String origin() {
        return directory.toString();
    }

    private void rescanAfter(Duration longest, FolderWatcher watcher) throws InterruptedException {
        Duration period = manifests.hasUnfinishedFiles() ? UNFINISHED_POLL_PERIOD : POLL_PERIOD;
        Set<Path> touched = watcher.await(Collections.min(List.of(longest, period)));
        try {
            scan(watcher, touched);
            readable = true;
        } catch (IOException | UncheckedIOException e) {
            if (readable) {
                log.error("Cannot read {} ({}); its last good content stays in force", directory, e.toString());
            }
            readable = false;
        }
    }

    private void scan(FolderWatcher watcher, Set<Path> touched) throws IOException {
        watcher.watch(directory);
        manifests.scan(touched);
    }
}
