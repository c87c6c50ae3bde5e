package io.nodeplane.agent.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileSystemException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Whole directories. Nothing here follows a link or reaches into another mount. */
public final class Directories {
    /** The disk usage of a directory tree. */
    public record Size(long bytes, long inodes) {
        public static final Size NOTHING = new Size(0, 0);

        Size max(Size other) {
            return new Size(Math.max(bytes, other.bytes), Math.max(inodes, other.inodes));
        }

        public Size plus(Size other) {
            return new Size(bytes + other.bytes, inodes + other.inodes);
        }
    }

    /** Half of PATH_MAX. A pod can nest directories until no path reaches them. */
    private static final int LONGEST_PATH = 2048;

    /** A tree too deep to measure counts as over any limit, or a pod could hide its disk usage by nesting. */
    private static final Size UNREACHABLE = new Size(1L << 40, 1L << 30);

    private static final long BLOCK = 4096;

    private Directories() {}

    /** Empty if there is no such directory. */
    public static List<Path> list(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.sorted().toList();
        } catch (NoSuchFileException | NotDirectoryException _) {
            return List.of();
        }
    }

    public static String nameOf(Path file) {
        return String.valueOf(file.getFileName());
    }

    /** Unmounts whatever is mounted in the tree first, and deletes nothing unless every unmount succeeds. */
    public static void delete(Path tree) throws IOException {
        if (!Files.exists(tree, NOFOLLOW_LINKS)) {
            return;
        }
        // The kernel lists mounts by their real paths.
        Mounts.unmountAll(requireNonNull(tree.getParent()).toRealPath().resolve(nameOf(tree)));
        AtomicBoolean unfinished = new AtomicBoolean(true);
        var deleter = new SimpleFileVisitor<Path>() {
            @Override
            public FileVisitResult preVisitDirectory(Path directory, BasicFileAttributes attributes)
                    throws IOException {
                if (!isTooDeep(directory)) {
                    return FileVisitResult.CONTINUE;
                }
                Files.move(directory, tree.resolve(UUID.randomUUID().toString()), ATOMIC_MOVE);
                unfinished.set(true);
                return FileVisitResult.SKIP_SUBTREE;
            }

            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) throws IOException {
                Files.deleteIfExists(file);
                return FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult postVisitDirectory(Path directory, @Nullable IOException failure)
                    throws IOException {
                if (!unfinished.get() || !directory.equals(tree)) {
                    Files.deleteIfExists(directory);
                }
                return FileVisitResult.CONTINUE;
            }
        };
        while (unfinished.getAndSet(false)) {
            Files.walkFileTree(tree, deleter);
        }
    }

    /** Deletes a directory that others may be using, if they have left it empty. */
    public static void deleteIfEmpty(Path directory) throws IOException {
        try {
            Files.deleteIfExists(directory);
        } catch (DirectoryNotEmptyException _) {
            // The last one to leave deletes it.
        }
    }

    private static boolean isTooDeep(Path directory) {
        return directory.toString().getBytes(UTF_8).length > LONGEST_PATH;
    }

    /** Measures the tree in whole blocks. Files may come and go meanwhile, and so may the tree. */
    public static Size measure(Path tree) throws IOException {
        Object device;
        try {
            device = Files.getAttribute(tree, "unix:dev", NOFOLLOW_LINKS);
        } catch (FileSystemException _) {
            return Size.NOTHING;
        }
        var adder = new SimpleFileVisitor<Path>() {
            final Set<Object> seen = new HashSet<>();
            Size size = Size.NOTHING;

            @Override
            public FileVisitResult preVisitDirectory(Path directory, BasicFileAttributes attributes) {
                if (isTooDeep(directory)) {
                    size = size.max(UNREACHABLE);
                    return FileVisitResult.SKIP_SUBTREE;
                }
                try {
                    return Files.getAttribute(directory, "unix:dev", NOFOLLOW_LINKS)
                                    .equals(device)
                            ? visitFile(directory, attributes)
                            : FileVisitResult.SKIP_SUBTREE;
                } catch (IOException _) {
                    return FileVisitResult.SKIP_SUBTREE;
                }
            }

            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
                if (seen.add(attributes.fileKey())) {
                    size = size.plus(new Size(
                            attributes.size() > BLOCK
                                    ? FileSyscalls.allocated(file).orElse(attributes.size())
                                    : Math.ceilDiv(attributes.size(), BLOCK) * BLOCK,
                            1));
                }
                return FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult visitFileFailed(Path file, IOException failure) {
                return FileVisitResult.CONTINUE;
            }
        };
        Files.walkFileTree(tree, adder);
        return adder.size;
    }

    /** Makes the directory if it is missing, with exactly this mode. Returns whether it was created. */
    public static boolean make(Path directory, int mode) throws IOException {
        if (Files.isDirectory(directory)) {
            return false;
        }
        Files.createDirectories(directory);
        setMode(directory, mode);
        return true;
    }

    public static void setMode(Path file, int mode) throws IOException {
        Files.setAttribute(file, "unix:mode", mode);
    }

    public static int modeOf(Path file) throws IOException {
        return (int) Files.getAttribute(file, "unix:mode");
    }

    public static Path relative(String text, String field) throws IOException {
        if (text.startsWith("/") || List.of(text.split("/", -1)).contains("..") || text.contains("\0")) {
            throw new IOException(
                    "invalid " + field + " \"" + text + "\": it must be relative and must not contain \"..\"");
        }
        return Path.of(text).normalize();
    }
}
