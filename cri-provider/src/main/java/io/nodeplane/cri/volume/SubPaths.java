package io.nodeplane.cri.volume;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.host.PathDescriptor;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Mounts a part of a volume.
 *
 * <p>The pod controls the links inside its volume, and can change them at any moment. So each step of the path is
 * opened first and checked afterwards, and what is mounted is the very file that was checked.
 */
public final class SubPaths {
    private SubPaths() {}

    /** Makes the directories that are missing, with the volume's own mode. */
    public static Path bind(Path volume, String subPath, Path target) throws IOException {
        try (PathDescriptor inside = open(volume, subPath)) {
            unbind(target);
            Files.createDirectories(target.resolveSibling(""));
            if (Files.isDirectory(inside.pinned())) {
                Files.createDirectory(target);
            } else {
                Files.createFile(target);
            }
            // A start that was given up must not mount after the teardown. That deletes any target which exists by now.
            if (Thread.currentThread().isInterrupted()) {
                throw new InterruptedIOException();
            }
            Mounts.bind(inside.pinned(), target);
            return target;
        }
    }

    /** Undoes all of a pod's binds, which lie in folders by volume and container. It never deletes recursively. */
    static void unbindAll(Path folder) throws IOException {
        for (Path volume : Directories.list(folder)) {
            for (Path container : Directories.list(volume)) {
                for (Path target : Directories.list(container)) {
                    unbind(target);
                }
            }
        }
    }

    private static void unbind(Path target) throws IOException {
        Mounts.detach(target);
        Files.deleteIfExists(target);
    }

    static PathDescriptor open(Path volume, String subPath) throws IOException {
        Path root = volume.toRealPath();
        Path steps = Directories.relative(subPath, "subPath");
        PathDescriptor current = new PathDescriptor(root);
        for (Path step : steps) {
            try (PathDescriptor parent = current) {
                current = descend(parent, step, root);
            }
        }
        return current;
    }

    private static PathDescriptor descend(PathDescriptor parent, Path step, Path root) throws IOException {
        Path path = parent.pinned().resolve(step);
        boolean missing = !Files.exists(path, NOFOLLOW_LINKS);
        if (missing) {
            Files.createDirectory(path);
        }
        PathDescriptor child = new PathDescriptor(path);
        try {
            Path location = child.location();
            // The second test refuses a file of another mount namespace, whose path only looks right.
            if (!location.startsWith(root) || !Files.isSameFile(location, child.pinned())) {
                throw new IOException("\"" + step + "\" is a link that leads out of the volume");
            }
            if (missing) {
                Directories.setMode(child.pinned(), Directories.modeOf(root));
            }
            return child;
        } catch (IOException e) {
            child.close();
            throw e;
        }
    }
}
