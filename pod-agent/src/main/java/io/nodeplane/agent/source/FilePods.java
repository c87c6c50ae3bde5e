package io.nodeplane.agent.source;

import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.loop.Loop;
import io.nodeplane.agent.loop.Times;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.document.Document;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardWatchEventKinds;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Static pods from one manifest, or from those in a directory. A broken manifest keeps the pods that it last had. */
public final class FilePods implements PodSource {
    private static final Logger log = LoggerFactory.getLogger(FilePods.class);
    private static final Pattern BACKUP = Pattern.compile(
            "[.#].*|.*(~|\\.(bak|backup|old|orig|rej|save|swp|swo|tmp|rpmnew|rpmsave|dpkg-\\w+))|4913", Pattern.DOTALL);

    /** Editors empty or move a file before they write it again, so it is read only after so long a quiet. */
    private static final Duration SETTLE = Duration.ofMillis(200);

    private final Path path;
    private final Duration period;
    private final StaticManifest manifest;
    private final Runnable onChange;
    private final Loop loop = new Loop("read the static pods", this::step);
    private final Map<Path, List<NodePod>> lastGood = new TreeMap<>();
    private Set<String> complaints = Set.of();
    private @Nullable WatchService watcher;
    private volatile Optional<PodSource.Listing> listing = Optional.empty();

    public FilePods(Path path, Duration period, StaticManifest manifest, Runnable onChange) {
        this.path = path;
        this.period = period;
        this.manifest = manifest;
        this.onChange = onChange;
    }

    @Override
    public Origin origin() {
        return Origin.FILE;
    }

    @Override
    public void start() {
        loop.start();
    }

    @Override
    public Optional<PodSource.Listing> listing() {
        return listing;
    }

    void scan() throws IOException {
        List<Path> files = (Files.isRegularFile(path) ? List.of(path) : Trees.list(path))
                .stream()
                        .filter(file -> Files.isRegularFile(file)
                                && !BACKUP.matcher(Trees.nameOf(file)).matches())
                        .toList();
        lastGood.keySet().retainAll(files);
        Set<String> problems = new TreeSet<>();
        for (Path file : files) {
            try {
                List<Document> documents = YamlFile.read(file);
                if (documents.isEmpty()) {
                    throw new IOException(file + ": it is empty");
                }
                lastGood.put(file, manifest.read(documents));
            } catch (IOException e) {
                problems.add(e.getMessage()
                        + (lastGood.containsKey(file) ? "; its last good content stays in force" : "; it is skipped"));
            }
        }
        Map<String, NodePod> byName = new LinkedHashMap<>();
        lastGood.forEach((file, pods) -> pods.forEach(pod -> {
            if (byName.putIfAbsent(pod.toString(), pod) != null) {
                problems.add(file + ": an earlier manifest has a pod named " + pod + " already; this one is skipped");
            }
        }));
        problems.stream().filter(problem -> !complaints.contains(problem)).forEach(log::error);
        complaints = problems;
        Optional<PodSource.Listing> next =
                Optional.of(new PodSource.Listing(List.copyOf(byName.values()), lastGood.size() == files.size()));
        if (!next.equals(listing)) {
            listing = next;
            onChange.run();
        }
    }

    private Duration step() throws IOException, InterruptedException {
        Optional<WatchService> changes = watch();
        scan();
        if (changes.isEmpty()) {
            return Times.min(period, Duration.ofSeconds(2));
        }
        WatchKey key = changes.get().poll(period.toMillis(), TimeUnit.MILLISECONDS);
        for (int round = 0; key != null && round < 10; round++) {
            var _ = key.pollEvents();
            key.reset();
            key = changes.get().poll(SETTLE.toMillis(), TimeUnit.MILLISECONDS);
        }
        if (key != null) {
            key.reset();
        }
        return Duration.ZERO;
    }

    /** Empty if the directory is missing, or the user's inotify watches are used up. */
    private Optional<WatchService> watch() {
        try {
            WatchService service =
                    watcher != null ? watcher : path.getFileSystem().newWatchService();
            watcher = service;
            (Files.isRegularFile(path) ? path.resolveSibling("") : path)
                    .register(
                            service,
                            StandardWatchEventKinds.ENTRY_CREATE,
                            StandardWatchEventKinds.ENTRY_DELETE,
                            StandardWatchEventKinds.ENTRY_MODIFY);
            return Optional.of(service);
        } catch (IOException _) {
            return Optional.empty();
        }
    }
}
