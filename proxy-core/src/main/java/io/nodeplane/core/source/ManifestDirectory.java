package io.nodeplane.core.source;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The objects of a directory's files, and the events that lead from one reading to the next. */
final class ManifestDirectory {
    /** Hidden files are editors' work in progress, or the inside of a mounted ConfigMap. */
    private static final Pattern MANIFEST = Pattern.compile("(?i)[^.#].*\\.(yaml|yml|json)");

    private record Stamp(
            FileTime modified, long size, @Nullable Object inode) {}

    private final Path directory;
    private final String nodeName;
    private final Consumer<String> complaints;
    private final Map<Path, ManifestFile> files = new TreeMap<>();
    private Map<Path, Stamp> stamps = Map.of();
    private Map<ManifestFile.Key, List<ClusterEvent>> current = Map.of();
    private Map<ManifestFile.Key, List<ClusterEvent>> delivered = Map.of();

    ManifestDirectory(Path directory, String nodeName, Consumer<String> complaints) {
        this.directory = directory;
        this.nodeName = nodeName;
        this.complaints = complaints;
    }

    /**
     * Reads the files that look changed, and those in {@code touched}, whose timestamps may be too coarse to show it.
     */
    void scan(Set<Path> touched) throws IOException {
        Map<Path, Stamp> found = list();
        boolean changed = !found.keySet().equals(stamps.keySet());
        for (Map.Entry<Path, Stamp> entry : found.entrySet()) {
            Path path = entry.getKey();
            ManifestFile file = files.computeIfAbsent(path, _ -> new ManifestFile(path, nodeName, complaints));
            if (file.isUnfinished()
                    || touched.contains(path)
                    || !entry.getValue().equals(stamps.get(path))) {
                file.reload();
                changed |= !file.isUnfinished();
            }
        }
        stamps = found;
        if (changed) {
            current = ManifestFile.merge(present(), complaints);
        }
    }

    boolean hasUnknownContent() {
        return present().stream().anyMatch(ManifestFile::hasUnknownContent);
    }

    boolean hasUnfinishedFiles() {
        return present().stream().anyMatch(ManifestFile::isUnfinished);
    }

    /** Whether an object that was delivered is no longer in any file. */
    boolean hasLostObjects() {
        return !current.keySet().containsAll(delivered.keySet());
    }

    /** The events that the engine has not had yet. */
    List<ClusterEvent> takeChanges() {
        files.keySet().retainAll(stamps.keySet());
        List<ClusterEvent> events = new ArrayList<>();
        delivered.forEach((key, old) -> {
            if (!old.equals(current.get(key))) {
                old.stream().map(ManifestDirectory::retraction).forEach(events::add);
            }
        });
        current.forEach((key, now) -> {
            if (!now.equals(delivered.get(key))) {
                events.addAll(now);
            }
        });
        delivered = current;
        return events;
    }

    /** The manifest files, sorted by name, including dangling symlinks. */
    static List<Path> manifestsIn(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.filter(entry ->
                            MANIFEST.matcher(entry.getFileName().toString()).matches()
                                    && (Files.isRegularFile(entry) || !Files.exists(entry)))
                    .sorted()
                    .toList();
        }
    }

    /** Leaves out files that have just disappeared, whose content is kept in case they return. */
    private List<ManifestFile> present() {
        return files.entrySet().stream()
                .filter(file -> stamps.containsKey(file.getKey()))
                .map(Map.Entry::getValue)
                .toList();
    }

    private Map<Path, Stamp> list() throws IOException {
        Map<Path, Stamp> found = new HashMap<>();
        for (Path path : manifestsIn(directory)) {
            stampOf(path).ifPresent(stamp -> found.put(path, stamp));
        }
        return found;
    }

    private static Optional<Stamp> stampOf(Path path) {
        try {
            BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
            return attributes.isRegularFile()
                    ? Optional.of(new Stamp(attributes.lastModifiedTime(), attributes.size(), attributes.fileKey()))
                    : Optional.empty();
        } catch (IOException e) {
            // A dangling symlink counts as a broken file, which reading will report, and not as a deleted one.
            return Files.isSymbolicLink(path)
                    ? Optional.of(new Stamp(FileTime.fromMillis(0), 0, null))
                    : Optional.empty();
        }
    }

    private static ClusterEvent retraction(ClusterEvent event) {
        return switch (event) {
            case ClusterEvent.ServiceSet(Service service) -> new ClusterEvent.ServiceGone(service.name());
            case ClusterEvent.SliceSet(Slice slice) -> new ClusterEvent.SliceGone(slice.name());
            case ClusterEvent.NodeSet _ -> new ClusterEvent.NodeGone();
            case ClusterEvent.ServiceCidrSet set -> new ClusterEvent.ServiceCidrGone(set.name());
            default -> event;
        };
    }
}
