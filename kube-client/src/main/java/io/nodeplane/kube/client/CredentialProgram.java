package io.nodeplane.kube.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.document.GoDuration;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.commons.exec.CommandLine;
import org.apache.commons.exec.DefaultExecutor;
import org.apache.commons.exec.ExecuteException;
import org.apache.commons.exec.ExecuteWatchdog;
import org.apache.commons.exec.ProcessDestroyer;
import org.apache.commons.exec.PumpStreamHandler;

/**
 * A program that prints a credential: a kubeconfig's {@code exec} plugin, or the kubelet's image credential provider.
 *
 * @param environment added to our own
 */
public record CredentialProgram(
        String program, List<String> arguments, Map<String, String> environment, Duration timeout) {
    private static final int LONGEST_OUTPUT = 1 << 20;
    private static final int LONGEST_ERRORS = 500;

    /** The start of what it has written to each stream. */
    public record Output(String stdout, String stderr) {}

    /** Runs it to its end. A failure's message starts with "it". */
    public Output run(String input) throws IOException {
        Head output = new Head(LONGEST_OUTPUT);
        Head errors = new Head(LONGEST_ERRORS);
        PumpStreamHandler streams =
                new PumpStreamHandler(output, errors, new ByteArrayInputStream(input.getBytes(UTF_8)));
        streams.setStopTimeout(Duration.ofSeconds(5)); // A child that it leaves behind may hold the pipes.
        DefaultExecutor executor =
                DefaultExecutor.builder().setExecuteStreamHandler(streams).get();
        ExecuteWatchdog watchdog = ExecuteWatchdog.builder().setTimeout(timeout).get();
        executor.setWatchdog(watchdog);
        executor.setProcessDestroyer(new Killer(timeout.multipliedBy(11).dividedBy(10)));
        Map<String, String> variables = new HashMap<>(System.getenv());
        variables.putAll(environment);
        try {
            executor.execute(new CommandLine(program).addArguments(arguments.toArray(String[]::new), false), variables);
        } catch (ExecuteException e) {
            String how = watchdog.killedProcess()
                    ? "took over " + new GoDuration(timeout)
                    : "exited with " + e.getExitValue();
            throw new IOException("it " + how + ": " + errors.toString(UTF_8).strip(), e);
        }
        return new Output(output.toString(UTF_8), errors.toString(UTF_8).strip());
    }

    /** The watchdog sends only SIGTERM, which a program may ignore. */
    private record Killer(Duration after) implements ProcessDestroyer {
        @Override
        public boolean add(Process process) {
            var _ = process.onExit()
                    .orTimeout(after.toMillis(), TimeUnit.MILLISECONDS)
                    .exceptionally(_ -> process.destroyForcibly());
            return true;
        }

        @Override
        public boolean remove(Process process) {
            return true;
        }

        @Override
        public int size() {
            return 0;
        }
    }

    /** Keeps the start of what is written to it. */
    private static final class Head extends ByteArrayOutputStream {
        private final int limit;

        Head(int limit) {
            this.limit = limit;
        }

        @Override
        public synchronized void write(byte[] bytes, int offset, int length) {
            super.write(bytes, offset, Math.min(length, limit - size()));
        }
    }
}
