package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.nodeplane.core.time.Deadline;
import io.nodeplane.kube.retry.Backoff;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.commons.exec.CommandLine;
import org.apache.commons.exec.DefaultExecutor;
import org.apache.commons.exec.ProcessDestroyer;
import org.apache.commons.exec.PumpStreamHandler;
import org.apache.commons.exec.TimeoutObserver;
import org.apache.commons.exec.Watchdog;

/** Runs a program with a deadline. Arguments go to it as they are, never through a shell. Any thread may use it. */
public final class Command {
    /** The usual deadline: three times the wait for the xtables lock. */
    private static final Duration USUAL_TIMEOUT = Duration.ofSeconds(15);

    private static final Duration LONGEST_TIMEOUT = Duration.ofMinutes(8);
    private static final Duration MEMORY_OF_A_TIMEOUT = Duration.ofMinutes(30);

    /** Extends the deadline for large input. It is a tenth of the rate at which the tools read on a slow machine. */
    private static final int INPUT_BYTES_PER_SECOND = 200_000;

    /** Searched when there is no PATH at all. */
    private static final String SYSTEM_FOLDERS = "/usr/local/sbin:/usr/sbin:/sbin";

    private final Path program;
    private final Deadline forgetTimeouts = new Deadline(System::nanoTime);
    private int recentTimeouts;

    private Command(Path program) {
        this.program = program;
    }

    public static Optional<Command> find(String name) {
        return Stream.of(requireNonNullElse(System.getenv("PATH"), SYSTEM_FOLDERS)
                        .split(":", -1))
                .filter(folder -> folder.startsWith("/"))
                .map(folder -> Path.of(folder, name))
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .findFirst()
                .map(Command::new);
    }

    /** How a program ended. Its error output is joined into one line. */
    public record Result(String program, int status, ByteArrayInputStream output, String errors) {
        /** All of the output, however much of it has been read. */
        String text() {
            output.reset();
            return new String(output.readAllBytes(), ISO_8859_1);
        }

        public Result orThrow() throws IOException {
            if (status != 0) {
                throw new IOException(program + " failed with status " + status + ": " + errors);
            }
            return this;
        }
    }

    public Result run(List<String> arguments) throws IOException {
        return run(arguments, new ByteArrayInputStream(new byte[0]));
    }

    Result run(List<String> arguments, ByteArrayInputStream input) throws IOException {
        try {
            return run(arguments, input, patience().plus(timeToTakeIn(input.available())));
        } catch (TimedOutException e) {
            timedOut();
            throw e;
        }
    }

    static Duration timeToTakeIn(int bytes) {
        return Duration.ofSeconds(bytes / INPUT_BYTES_PER_SECOND);
    }

    /** Runs with the given deadline, for a caller that can do without the result and so will not wait as long. */
    Result run(List<String> arguments, ByteArrayInputStream input, Duration deadline) throws IOException {
        Output output = new Output();
        Output errors = new Output();
        Reaper reaper = new Reaper();
        DefaultExecutor executor =
                DefaultExecutor.builder().setWorkingDirectory(Path.of("/")).get();
        executor.setStreamHandler(new PumpStreamHandler(output, errors, input));
        executor.setProcessDestroyer(reaper);
        executor.setExitValues(null);
        CommandLine line = new CommandLine(program);
        arguments.forEach(argument -> line.addArgument(argument, false));
        Watchdog watchdog = Watchdog.builder().setTimeout(deadline).get();
        watchdog.addTimeoutObserver(reaper);
        watchdog.start();
        int status;
        try {
            status = executor.execute(line);
        } finally {
            watchdog.stop();
        }
        String name = program.getFileName().toString();
        if (reaper.killed) {
            throw new TimedOutException(name, deadline);
        }
        return new Result(
                name, status, output.asInput(), errors.toString(UTF_8).strip().replaceAll("\\s*\n\\s*", " "));
    }

    private synchronized Duration patience() {
        if (forgetTimeouts.isDue()) {
            recentTimeouts = 0;
        }
        return new Backoff(USUAL_TIMEOUT, LONGEST_TIMEOUT).after(recentTimeouts + 1);
    }

    /**
     * Lengthens later deadlines: the program may be slow rather than hung, and a fixed one would never let it finish.
     */
    private synchronized void timedOut() {
        recentTimeouts++;
        forgetTimeouts.setAfter(MEMORY_OF_A_TIMEOUT);
    }

    /** The library's own watchdog only asks the program to end, and leaves a wrapper script's children holding the pipes. */
    private static final class Reaper implements ProcessDestroyer, TimeoutObserver {
        private final Set<Process> running = ConcurrentHashMap.newKeySet();
        volatile boolean killed;

        @Override
        public boolean add(Process process) {
            return running.add(process);
        }

        @Override
        public boolean remove(Process process) {
            return running.remove(process);
        }

        @Override
        public int size() {
            return running.size();
        }

        @Override
        public void timeoutOccured(Watchdog watchdog) {
            for (Process process : running) {
                killed = true;
                Stream.concat(Stream.of(process.toHandle()), process.descendants())
                        .toList()
                        .forEach(ProcessHandle::destroyForcibly);
            }
        }
    }

    private static final class Output extends ByteArrayOutputStream {
        synchronized ByteArrayInputStream asInput() {
            return new ByteArrayInputStream(buf, 0, count);
        }
    }
}
