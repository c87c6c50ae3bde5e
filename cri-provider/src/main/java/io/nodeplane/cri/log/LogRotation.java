package io.nodeplane.cri.log;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.task.Job;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.zip.GZIPOutputStream;

/** Keeps each container attempt's log within its size and count. All rotated files but the newest are compressed. */
public record LogRotation(AgentSettings.Logs settings, Reopener runtime, Guard guard, InstantSource clock) {
    /** Asks the runtime to open the live file anew. */
    @FunctionalInterface
    public interface Reopener {
        void reopen(String id) throws IOException, InterruptedException;
    }

    /**
     * The locks that all readers share. They keep readers out while a log has been renamed and has no live file yet.
     */
    public static final class Guard {
        /** See {@link LogPrinter}. */
        final Lock turn = new ReentrantLock(/* fair= */ true);

        private final Set<Path> rotating = new HashSet<>();

        synchronized <T> T between(Path live, Job.Call<T> look) throws IOException, InterruptedException {
            while (rotating.contains(live)) {
                wait();
            }
            return look.get();
        }

        private synchronized void begin(Path live) {
            rotating.add(live);
        }

        private synchronized void end(Path live) {
            rotating.remove(live);
            notifyAll();
        }
    }

    /** Whether a running container's log is too large, or missing because a rotation was cut short. */
    public boolean isDue(Path live) throws IOException {
        return settings.largestFile() > 0
                && Files.isDirectory(live.resolveSibling(""))
                && (!Files.exists(live) || Files.size(live) >= settings.largestFile());
    }

    public void rotate(String id, Path live) throws IOException, InterruptedException {
        LogFiles files = new LogFiles(live);
        if (!Files.exists(live)) {
            runtime.reopen(id);
            return;
        }
        guard.begin(live);
        try {
            Path aside = Files.move(live, files.nextName(clock.instant()));
            try {
                runtime.reopen(id);
            } catch (IOException e) {
                if (!Files.exists(live)) {
                    Files.move(aside, live);
                }
                throw e;
            }
        } finally {
            guard.end(live);
        }
        List<Path> newestFirst = files.rotated().reversed();
        for (int age = 1; age < newestFirst.size(); age++) {
            Path file = newestFirst.get(age);
            if (age >= settings.mostFiles() - 1) {
                Files.deleteIfExists(LogFiles.compressed(file));
            } else if (Files.exists(file)) {
                compress(file);
            }
            Files.deleteIfExists(file);
        }
    }

    /** Deletes the live file and all its rotated files. */
    public static void delete(Path live) throws IOException {
        for (Path file : Directories.list(live.resolveSibling(""))) {
            if (Directories.nameOf(file).startsWith(Directories.nameOf(live))) {
                Files.deleteIfExists(file);
            }
        }
    }

    private static void compress(Path file) throws IOException {
        Path draft = file.resolveSibling(Directories.nameOf(file) + ".tmp");
        try {
            try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(draft))) {
                Directories.setMode(draft, 0640);
                Files.copy(file, out);
            }
            Files.move(draft, LogFiles.compressed(file), ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
    }
}
