package io.nodeplane.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Runs a program to its end. */
public final class Shell {
    private static final Duration DEADLINE = Duration.ofMinutes(3);

    private Shell() {}

    /** How a program ended. The output includes its errors. */
    public record Result(List<String> command, int status, String output) {
        public String orThrow() {
            if (status != 0) {
                throw new IllegalStateException(
                        String.join(" ", command) + " ended with status " + status + ": " + output);
            }
            return output;
        }
    }

    public static String run(String... command) {
        return attempt(List.of(command), "").orThrow();
    }

    /** Runs a shell script in a folder. It stops at the first command that fails. */
    public static String script(Path folder, String script) {
        return run("env", "--chdir=" + folder, "sh", "-ec", script);
    }

    /** Runs {@code ip} commands, one a line, outside every {@link Namespace}. */
    public static void ip(String commands) {
        attempt(List.of("ip", "-batch", "-"), commands + "\n").orThrow();
    }

    public static Result attempt(List<String> command, String input) {
        try {
            Process process =
                    new ProcessBuilder(command).redirectErrorStream(true).start();
            CompletableFuture<Void> deadline = CompletableFuture.runAsync(
                    process::destroyForcibly,
                    CompletableFuture.delayedExecutor(DEADLINE.toSeconds(), TimeUnit.SECONDS));
            try (OutputStream stdin = process.getOutputStream()) {
                stdin.write(input.getBytes(UTF_8));
            }
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            int status = process.onExit().join().exitValue();
            deadline.cancel(false);
            return new Result(command, status, output);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A variable that the scripts set. */
    public static String variable(String name) {
        String value = System.getenv(name);
        if (value == null) {
            throw new IllegalStateException(name + " is not set; start the lab through scripts/test or scripts/bench");
        }
        return value;
    }
}
