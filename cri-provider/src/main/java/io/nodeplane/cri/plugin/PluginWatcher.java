package io.nodeplane.cri.plugin;

import static java.util.Objects.requireNonNull;

import io.netty.channel.EventLoopGroup;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.FileType;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.document.FolderWatcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Keeps one registration for each socket in a folder and its subfolders. Nothing is stored: a restart registers all again. */
public final class PluginWatcher {
    private static final Duration RESCAN = Duration.ofMinutes(1);

    /** A socket that is made again may get the inode of the one before it. */
    private record Socket(Path path, Object inode, FileTime made) {}

    private final Path folder;
    private final EventLoopGroup network;
    private final Map<String, PluginHandler> handlers;
    private final FolderWatcher watcher = new FolderWatcher(Duration.ofMillis(10));
    private final Map<Socket, PluginRegistration> registrations = new HashMap<>();

    /** The handlers are keyed by the type that a plugin states. */
    public PluginWatcher(Path folder, EventLoopGroup network, Map<String, PluginHandler> handlers) {
        this.folder = folder;
        this.network = network;
        this.handlers = handlers;
    }

    public void start() {
        Loop.every(Duration.ZERO, "look for plugins in " + folder, this::followOnce);
    }

    private void followOnce() throws IOException, InterruptedException {
        Set<Socket> present = new HashSet<>();
        scan(folder, present);
        for (Socket known : List.copyOf(registrations.keySet())) {
            if (!present.contains(known)) {
                requireNonNull(registrations.remove(known)).end();
            }
        }
        for (Socket socket : present) {
            registrations.computeIfAbsent(socket, _ -> PluginRegistration.begin(socket.path(), network, handlers));
        }
        var _ = watcher.await(RESCAN);
    }

    private void scan(Path directory, Set<Socket> found) throws IOException {
        watcher.watch(directory);
        for (Path entry : Directories.list(directory)) {
            if (!Directories.nameOf(entry).startsWith(".")) {
                inspect(entry, found);
            }
        }
    }

    private void inspect(Path entry, Set<Socket> found) throws IOException {
        try {
            BasicFileAttributes file = Files.readAttributes(entry, BasicFileAttributes.class);
            if (Files.isDirectory(entry, LinkOption.NOFOLLOW_LINKS)) {
                scan(entry, found);
            } else if (FileType.SOCKET.isOf(entry)) {
                found.add(new Socket(entry, file.fileKey(), file.lastModifiedTime()));
            }
        } catch (NoSuchFileException _) {
            // It has just gone, or is a dangling link.
        }
    }
}
