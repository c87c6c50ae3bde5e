package io.nodeplane.agent.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.nodeplane.agent.task.Failures;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.commons.exec.CommandLine;
import org.apache.commons.exec.DefaultExecutor;
import org.apache.commons.exec.ExecuteException;
import org.apache.commons.exec.ExecuteWatchdog;
import org.apache.commons.exec.PumpStreamHandler;

/** Runs the host's own programs, such as {@code mount} and {@code systemctl}. No shell sees the arguments. */
public final class Programs {
    /** The output includes the program's errors. */
    public record Result(List<String> command, int status, String output) {
        public IOException failure() {
            return new IOException(
                    String.join(" ", command) + ": " + (output.isEmpty() ? "exit status " + status : output));
        }
    }

    private Programs() {}

    /** Returns the output, and throws unless the program succeeds in time. */
    public static String run(Duration timeout, String... command) throws IOException {
        Result result = attempt(timeout, List.of(command));
        if (result.status() != 0) {
            throw result.failure();
        }
        return result.output();
    }

    /** Throws only if the program is missing, or does not end in time. */
    public static Result attempt(Duration timeout, List<String> command) throws IOException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        PumpStreamHandler streams = new PumpStreamHandler(output);
        // A helper that the program has started may keep the pipe open, as those of mount do.
        streams.setStopTimeout(Duration.ofSeconds(1));
        DefaultExecutor executor =
                DefaultExecutor.builder().setExecuteStreamHandler(streams).get();
        ExecuteWatchdog watchdog = ExecuteWatchdog.builder().setTimeout(timeout).get();
        executor.setWatchdog(watchdog);
        executor.setExitValues(null);
        CommandLine line = new CommandLine(command.getFirst());
        command.stream().skip(1).forEach(argument -> line.addArgument(argument, false));
        // Apart from the caller's thread, as the library would kill the program at an interrupt and forget the
        // interrupt.
        int status = await(CompletableFuture.supplyAsync(() -> execute(executor, line), Thread::startVirtualThread));
        if (watchdog.killedProcess()) {
            throw new IOException(String.join(" ", command) + ": no answer within " + timeout.toSeconds() + " s");
        }
        return new Result(command, status, output.toString(UTF_8).strip());
    }

    private static int execute(DefaultExecutor executor, CommandLine line) {
        try {
            return executor.execute(line);
        } catch (ExecuteException e) {
            return e.getExitValue();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static int await(CompletableFuture<Integer> status) throws IOException {
        try {
            return status.join();
        } catch (CompletionException e) {
            throw new IOException(Failures.describe(requireNonNullElse(e.getCause(), e)), e);
        }
    }
}
