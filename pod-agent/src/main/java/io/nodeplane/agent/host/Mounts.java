package io.nodeplane.agent.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The mounts of this process's namespace. */
public final class Mounts {
    private static final long MS_BIND = 4096;
    private static final int MNT_DETACH = 2;
    private static final int UMOUNT_NOFOLLOW = 8;
    private static final Pattern ESCAPE = Pattern.compile("\\\\([0-7]{3})");

    /** One line of mountinfo. */
    public record Entry(Path point, String type, List<String> options) {}

    private Mounts() {}

    public static List<Entry> all() throws IOException {
        return new String(Files.readAllBytes(Path.of("/proc/self/mountinfo")), UTF_8)
                .lines()
                .map(Mounts::parse)
                .toList();
    }

    /** The topmost mount on exactly this path. It asks no file system but that of the parent, so a dead server cannot hold it up. */
    public static Optional<Entry> at(Path target) throws IOException {
        Path parent = requireNonNull(target.getParent());
        if (!Files.isDirectory(parent)) {
            return Optional.empty();
        }
        Path real = parent.toRealPath().resolve(Directories.nameOf(target));
        return all().reversed().stream()
                .filter(mount -> mount.point().equals(real))
                .findFirst();
    }

    public static void hugetlbfs(Path target, long pageSize) throws IOException {
        FileSyscalls.check(
                FileSyscalls.CALLS.mount("nodev", target.toString(), "hugetlbfs", 0, "pagesize=" + pageSize),
                "mount a hugetlbfs on " + target);
    }

    /** Fails while the mount is in use. When this returns, all that was written to it is on its disk. */
    public static void unmount(Path target) throws IOException {
        unmount(target, UMOUNT_NOFOLLOW);
    }

    /** Takes the mount out of sight at once. The kernel finishes with it when it can. */
    public static void detach(Path target) throws IOException {
        unmount(target, MNT_DETACH | UMOUNT_NOFOLLOW);
    }

    private static void unmount(Path target, int flags) throws IOException {
        while (at(target).isPresent()) {
            FileSyscalls.check(FileSyscalls.CALLS.umount2(target.toString(), flags), "unmount " + target);
        }
    }

    /** Does nothing if another file system is mounted there already. */
    public static void tmpfs(Path target, long bytes) throws IOException {
        if (Files.getAttribute(target, "unix:dev").equals(Files.getAttribute(target.resolve(".."), "unix:dev"))) {
            FileSyscalls.check(
                    FileSyscalls.CALLS.mount("tmpfs", target.toString(), "tmpfs", 0, bytes > 0 ? "size=" + bytes : ""),
                    "mount a tmpfs on " + target);
        }
    }

    /** Not recursive: unmounting a copy of a shared mount would unmount the original too. */
    public static void bind(Path source, Path target) throws IOException {
        FileSyscalls.check(
                FileSyscalls.CALLS.mount(source.toString(), target.toString(), "", MS_BIND, ""), "bind " + target);
    }

    /** Unmounts the tree and all below it, and throws if anything stays. */
    static void unmountAll(Path tree) throws IOException {
        List<Path> points = below(tree);
        while (!points.isEmpty()) {
            // Later mounts may hide earlier ones, so the latest goes first. Each may take others with it.
            Path last = points.getLast();
            FileSyscalls.check(
                    FileSyscalls.CALLS.umount2(last.toString(), MNT_DETACH | UMOUNT_NOFOLLOW), "unmount " + last);
            points = below(tree);
        }
    }

    static Entry parse(String line) {
        List<String> fields = List.of(line.split(" ", -1));
        int separator = fields.indexOf("-");
        String point = ESCAPE.matcher(fields.get(4))
                .replaceAll(octal -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(octal.group(1), 8))));
        return new Entry(
                pathOf(point),
                fields.get(separator + 1),
                List.of(fields.getLast().split(",", -1)));
    }

    /**
     * A path that Java cannot encode still counts as a mount in its tree: unmounting it fails, so nothing is deleted.
     */
    private static Path pathOf(String point) {
        try {
            return Path.of(point);
        } catch (InvalidPathException _) {
            return Path.of(point.replaceAll("\\P{ASCII}", "?"));
        }
    }

    private static List<Path> below(Path tree) throws IOException {
        return all().stream()
                .map(Entry::point)
                .filter(point -> point.startsWith(tree))
                .toList();
    }
}
