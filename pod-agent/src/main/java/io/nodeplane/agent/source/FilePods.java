package io.nodeplane.agent.source;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.agent.time.Times;
import io.nodeplane.document.Document;
import io.nodeplane.document.FolderWatcher;
import io.nodeplane.document.UnfinishedFileException;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Static pods from one manifest, or from those in a directory. A broken manifest keeps the pods that it last had. */
public final class FilePods implements PodSource {
    private static final Logger log = LoggerFactory.getLogger(FilePods.class);
    private static final Pattern BACKUP = Pattern.compile(
            "[.#].*|.*(~|\\.(bak|backup|old|orig|rej|save|swp|swo|tmp|rpmnew|rpmsave|dpkg-\\w+))|4913", Pattern.DOTALL);

    /** Editors empty or move a file before they write it again, so it is read only after this long without changes. */
    private static final Duration SETTLE = Duration.ofMillis(200);

    /** Java's watcher does not tell when a writer closes its file. */
    private static final Duration UNFINISHED_POLL_PERIOD = Duration.ofMillis(500);

    private final Path path;
    private final Duration period;
    private final StaticManifest manifest;
    private final Runnable onChange;
    private final Loop loop = new Loop("read the static pods", this::step);
    private final Map<Path, List<NodePod>> lastGood = new TreeMap<>();
    private Set<String> complaints = Set.of();
    private boolean hasUnfinishedFiles;
    private final FolderWatcher watcher = new FolderWatcher(SETTLE);
    private volatile Optional<PodSource.Listing> listing = Optional.empty();

    public FilePods(Path path, Duration period, StaticManifest manifest, Runnable onChange) {
        this.path = path;
        this.period = period;
        this.manifest = manifest;
        this.onChange = onChange;
    }

    public void start() {
        loop.start();
    }

    @Override
    public Optional<PodSource.Listing> listing() {
        return listing;
    }

    void scan() throws IOException {
        Set<String> problems = new TreeSet<>();
        Set<String> warnings = new TreeSet<>();
        List<Path> files;
        Optional<Path> version;
        // If a ConfigMap is swapped during the read, a pod that moves between two of its files could be in neither.
        do {
            version = configMapVersion();
            files = manifests();
            problems.clear();
            warnings.clear();
            hasUnfinishedFiles = false;
            files.forEach(file -> read(file, problems, warnings));
        } while (!version.equals(configMapVersion()));
        lastGood.keySet().retainAll(files);
        Map<String, NodePod> byName = new LinkedHashMap<>();
        lastGood.forEach((file, pods) -> pods.forEach(pod -> {
            if (byName.putIfAbsent(pod.toString(), pod) != null) {
                problems.add(file + ": an earlier manifest has a pod named " + pod + " already; this one is skipped");
            }
        }));
        problems.stream().filter(problem -> !complaints.contains(problem)).forEach(log::error);
        warnings.stream().filter(warning -> !complaints.contains(warning)).forEach(log::warn);
        problems.addAll(warnings);
        complaints = problems;
        Optional<PodSource.Listing> next =
                Optional.of(new PodSource.Listing(List.copyOf(byName.values()), lastGood.size() == files.size()));
        if (!next.equals(listing)) {
            listing = next;
            onChange.run();
        }
    }

    /** A link that has lost its target is a broken manifest: a ConfigMap's old links dangle until its new ones are made. */
    private List<Path> manifests() throws IOException {
        List<Path> files = Files.isRegularFile(path) ? List.of(path) : Directories.list(path);
        return files.stream()
                .filter(file -> Files.isRegularFile(file) || (lastGood.containsKey(file) && Files.isSymbolicLink(file)))
                .filter(file -> !BACKUP.matcher(Directories.nameOf(file)).matches())
                .toList();
    }

    private void read(Path file, Set<String> problems, Set<String> warnings) {
        try {
            List<Document> documents = YamlFile.read(file);
            if (documents.isEmpty()) {
                throw new IOException(file + ": it is empty");
            }
            lastGood.put(file, manifest.read(documents, warnings::add));
        } catch (IOException e) {
            hasUnfinishedFiles |= e instanceof UnfinishedFileException;
            problems.add(e.getMessage()
                    + (lastGood.containsKey(file) ? "; its last good content stays in force" : "; it is skipped"));
        }
    }

    private Optional<Path> configMapVersion() {
        try {
            return Optional.of(Files.readSymbolicLink(path.resolve("..data")));
        } catch (IOException _) {
            return Optional.empty();
        }
    }

    private Duration step() throws IOException, InterruptedException {
        watcher.watch(Files.isRegularFile(path) ? path.resolveSibling("") : path);
        scan();
        var _ = watcher.await(hasUnfinishedFiles ? Times.min(period, UNFINISHED_POLL_PERIOD) : period);
        return Duration.ZERO;
    }
}
