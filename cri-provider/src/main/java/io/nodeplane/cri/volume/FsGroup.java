package io.nodeplane.cri.volume;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.PathDescriptor;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Job;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Gives a volume to the pod's fsGroup. */
public record FsGroup(long group, boolean readOnly) {
    private static final int SETGID_AND_SEARCH = 02110;

    static OptionalLong of(NodePod pod) {
        return pod.security().getFsGroup() == null
                ? OptionalLong.empty()
                : OptionalLong.of(pod.security().getFsGroup());
    }

    /** Does nothing if the pod has no fsGroup, or if its {@code fsGroupChangePolicy} is content with the root. */
    static void applyFor(NodePod pod, Path tree, boolean readOnly) throws IOException {
        applyFor(pod, tree, readOnly, false);
    }

    /**
     * The same for a writable volume whose disk or server may hang.
     *
     * @param again whether it may have been done before, in which case the modes that the pod has set since must stay
     */
    public static void applyToMounted(NodePod pod, Path tree, boolean again) throws IOException, InterruptedException {
        if (of(pod).isPresent()) {
            var _ = Job.isolate(() -> applyFor(pod, tree, false, again));
        }
    }

    /** Returns whether it went through the tree. */
    private static boolean applyFor(NodePod pod, Path tree, boolean readOnly, boolean trustRoot) throws IOException {
        if (of(pod).isEmpty()) {
            return false;
        }
        FsGroup ownership = new FsGroup(of(pod).getAsLong(), readOnly);
        boolean rootDecides =
                trustRoot || "OnRootMismatch".equals(pod.security().getFsGroupChangePolicy());
        if (rootDecides && ownership.holdsAtRoot(tree)) {
            return false;
        }
        ownership.apply(tree);
        return true;
    }

    /** The root goes last, so that {@link #holdsAtRoot} is true only of a finished tree. */
    void apply(Path root) throws IOException {
        Path tree = root.toRealPath(); // PathDescriptor.location() is a real path too.
        Files.walkFileTree(tree, new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) throws IOException {
                return attributes.isSymbolicLink() ? FileVisitResult.CONTINUE : give(file, access());
            }

            @Override
            public FileVisitResult postVisitDirectory(Path directory, @Nullable IOException failure)
                    throws IOException {
                return give(directory, access() | SETGID_AND_SEARCH);
            }

            // Another pod may be writing here, and could swap any name for a link that leads out.
            private FileVisitResult give(Path file, int bits) throws IOException {
                if (Thread.currentThread().isInterrupted()) {
                    throw new InterruptedIOException();
                }
                try (PathDescriptor handle = new PathDescriptor(file)) {
                    if (handle.location().startsWith(tree)) {
                        int mode = Directories.modeOf(handle.pinned());
                        Files.setAttribute(handle.pinned(), "unix:gid", (int) group);
                        Directories.setMode(handle.pinned(), mode | bits);
                    }
                }
                return FileVisitResult.CONTINUE;
            }
        });
    }

    boolean holdsAtRoot(Path tree) throws IOException {
        int bits = access() | SETGID_AND_SEARCH;
        return (int) Files.getAttribute(tree, "unix:gid") == group && (Directories.modeOf(tree) & bits) == bits;
    }

    private int access() {
        return readOnly ? 0440 : 0660;
    }
}
