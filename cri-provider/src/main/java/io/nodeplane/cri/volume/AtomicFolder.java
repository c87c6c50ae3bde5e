package io.nodeplane.cri.volume;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.projection.ProjectedFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Replaces all files of a volume in one step, in the way that reloaders watch for.
 *
 * <p>Each visible name is a link into {@code ..data}, which is a link to the current version's directory.
 */
record AtomicFolder(Path folder, OptionalLong fsGroup) {
    private static final String DATA = "..data";
    private static final DateTimeFormatter VERSION =
            DateTimeFormatter.ofPattern("'..'yyyy_MM_dd_HH_mm_ss.nnnnnnnnn").withZone(ZoneOffset.UTC);

    boolean hasContent() {
        return Files.isDirectory(folder.resolve(DATA));
    }

    static boolean isVisibleName(Path entry) throws IOException {
        return Files.isSymbolicLink(entry) && Files.readSymbolicLink(entry).startsWith(DATA);
    }

    /** Also finishes what an interrupted write began. */
    void write(ProjectedFiles content) throws IOException {
        if (!holds(content)) {
            Path version = folder.resolve(VERSION.format(Instant.now()));
            fill(version, content);
            Path draft = folder.resolve(DATA + "_tmp");
            Files.deleteIfExists(draft);
            Files.move(Files.createSymbolicLink(draft, version.getFileName()), folder.resolve(DATA), ATOMIC_MOVE);
        }
        Set<String> visible = content.files().keySet().stream()
                .map(path -> Path.of(path).getName(0).toString())
                .collect(toSet());
        for (String name : visible) {
            if (!Files.exists(folder.resolve(name), NOFOLLOW_LINKS)) {
                Files.createSymbolicLink(folder.resolve(name), Path.of(DATA, name));
            }
        }
        String current = Files.readSymbolicLink(folder.resolve(DATA)).toString();
        for (Path entry : Directories.list(folder)) {
            String name = Directories.nameOf(entry);
            // Anything else is a mount point for a nested volume.
            boolean ours = name.startsWith("..") || Files.isSymbolicLink(entry);
            if (ours && !visible.contains(name) && !name.equals(DATA) && !name.equals(current)) {
                Directories.delete(entry);
            }
        }
    }

    private boolean holds(ProjectedFiles content) throws IOException {
        if (!hasContent()) {
            return false;
        }
        Path version = folder.resolve(DATA).toRealPath();
        Map<String, ProjectedFiles.File> found = new HashMap<>();
        try (Stream<Path> tree = Files.walk(version)) {
            for (Path file : tree.filter(each -> Files.isRegularFile(each, NOFOLLOW_LINKS))
                    .toList()) {
                String bytes = Base64.getEncoder().encodeToString(Files.readAllBytes(file));
                found.put(
                        version.relativize(file).toString(),
                        new ProjectedFiles.File(bytes, Directories.modeOf(file) & 0777, 0));
            }
        }
        int forGroup = fsGroup.isPresent() ? 0440 : 0;
        return found.equals(content.files().entrySet().stream()
                .collect(toMap(
                        Map.Entry::getKey,
                        file -> new ProjectedFiles.File(
                                file.getValue().base64(), file.getValue().mode() | forGroup, 0))));
    }

    private void fill(Path version, ProjectedFiles content) throws IOException {
        Directories.make(version, 0755);
        for (Map.Entry<String, ProjectedFiles.File> entry : content.files().entrySet()) {
            Path file = version;
            for (Path step : Path.of(entry.getKey())) {
                Directories.make(file, 0755);
                file = file.resolve(step);
            }
            Files.write(file, Base64.getDecoder().decode(entry.getValue().base64()));
            Files.setAttribute(file, "unix:uid", entry.getValue().owner());
            Directories.setMode(file, entry.getValue().mode());
        }
        if (fsGroup.isPresent()) {
            new FsGroup(fsGroup.getAsLong(), true).apply(version);
        }
    }
}
