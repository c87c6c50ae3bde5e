package io.nodeplane.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** A program that runs in the background and logs to a file. */
public final class Daemon implements AutoCloseable {
    private final Process process;
    private final Path log;

    public Daemon(List<String> command) {
        log = Scratch.folder("daemon").resolve("log");
        try {
            process = new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public String log() {
        return Scratch.read(log);
    }

    public String endOfLog(int lines) {
        List<String> all = log().lines().toList();
        return String.join("\n", all.subList(Math.max(0, all.size() - lines), all.size()));
    }

    public long pid() {
        return process.pid();
    }

    /** The process that does the work, where the program is only a wrapper that forks once. */
    public ProcessHandle child() {
        return process.children().findFirst().orElseThrow(() -> new IllegalStateException("it has ended:\n" + log()));
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    public int awaitExit() {
        Wait.until(() -> "an exit; the log:\n" + log(), Duration.ofMinutes(1), () -> !process.isAlive());
        return process.exitValue();
    }

    /** Sends SIGTERM, and returns the exit status. */
    public int stop() {
        process.destroy();
        return awaitExit();
    }

    /** Sends SIGKILL to the program alone, as {@code kill -9} does. */
    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    /** Kills the program and its children. */
    @Override
    public void close() {
        List<ProcessHandle> children = process.descendants().toList();
        kill();
        children.forEach(ProcessHandle::destroyForcibly);
    }
}
