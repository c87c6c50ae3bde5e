package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.exec.CommandLine;
import org.apache.commons.exec.DefaultExecutor;
import org.apache.commons.exec.ExecuteWatchdog;
import org.apache.commons.exec.PumpStreamHandler;

/** Runs a program with a deadline. Arguments go to it as they are, never through a shell. */
public final class Command {
    private static final Duration DEADLINE = Duration.ofMinutes(2);

    /** Searched when there is no PATH at all. */
    private static final String SYSTEM_FOLDERS = "/usr/local/sbin:/usr/sbin:/sbin";

    private final Path program;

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
        public Result orThrow() throws IOException {
            if (status != 0) {
                throw new IOException(program + " failed with status " + status + ": " + errors);
            }
            return this;
        }
    }

    public Result run(List<String> arguments) throws IOException {
        return run(arguments, InputStream.nullInputStream());
    }

    Result run(List<String> arguments, InputStream input) throws IOException {
        Output output = new Output();
        Output errors = new Output();
        ExecuteWatchdog watchdog =
                ExecuteWatchdog.builder().setTimeout(DEADLINE).get();
        DefaultExecutor executor =
                DefaultExecutor.builder().setWorkingDirectory(Path.of("/")).get();
        executor.setStreamHandler(new PumpStreamHandler(output, errors, input));
        executor.setWatchdog(watchdog);
        executor.setExitValues(null);

        CommandLine line = new CommandLine(program);
        arguments.forEach(argument -> line.addArgument(argument, false));
        int status = executor.execute(line);
        String name = program.getFileName().toString();
        if (watchdog.killedProcess()) {
            throw new IOException(name + " did not finish in " + DEADLINE.toSeconds() + " s and was stopped");
        }
        return new Result(
                name, status, output.asInput(), errors.toString(UTF_8).strip().replaceAll("\\s*\n\\s*", " "));
    }

    private static final class Output extends ByteArrayOutputStream {
        synchronized ByteArrayInputStream asInput() {
            return new ByteArrayInputStream(buf, 0, count);
        }
    }
}
