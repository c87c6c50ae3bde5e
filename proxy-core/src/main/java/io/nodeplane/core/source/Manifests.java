package io.nodeplane.core.source;

import io.nodeplane.core.cluster.ClusterEvent;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * The objects of some files and directories, read once, as {@link DirectorySource} reads them.
 *
 * @param complete false if something was broken, and has been left out
 */
public record Manifests(List<ClusterEvent> objects, boolean complete) {
    private static final Duration POLL = Duration.ofMillis(100);

    /** Enough polls for a file to count as finished on a file system without read leases. */
    private static final int MOST_POLLS = 30;

    /** Of two files that define one object, the earlier counts. */
    public static Manifests read(List<Path> paths, String nodeName, Consumer<String> complaints)
            throws IOException, InterruptedException {
        Map<Path, ManifestFile> files = new LinkedHashMap<>();
        for (Path given : paths) {
            for (Path path : Files.isDirectory(given) ? ManifestDirectory.manifestsIn(given) : List.of(given)) {
                ManifestFile file = new ManifestFile(path, nodeName, complaints);
                file.reload();
                for (int polls = 0; file.isUnfinished() && polls < MOST_POLLS; polls++) {
                    Thread.sleep(POLL);
                    file.reload();
                }
                files.put(path, file);
            }
        }
        return new Manifests(
                ManifestFile.merge(files.values(), complaints).values().stream()
                        .flatMap(List::stream)
                        .toList(),
                files.values().stream().noneMatch(ManifestFile::hasUnknownContent));
    }
}
