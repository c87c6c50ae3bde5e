package io.nodeplane.agent.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.api.model.StatusCause;
import io.fabric8.kubernetes.api.model.StatusDetails;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.provider.Terminal;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** The client of an exec or attach. Each of its streams is one of SPDY's, and the exit code goes into one more. */
final class RemoteCommand implements Terminal {
    private static final String PROTOCOL = "v4.channel.k8s.io";

    private final Exchange exchange;
    private volatile ResizeListener resizeListener = (_, _) -> {};
    private volatile boolean answered;

    RemoteCommand(Exchange exchange) {
        this.exchange = exchange;
    }

    boolean isAnswered() {
        return answered;
    }

    @Override
    public boolean hasStdin() {
        return exchange.flag("input");
    }

    @Override
    public boolean hasStdout() {
        return exchange.flag("output");
    }

    @Override
    public boolean hasStderr() {
        return exchange.flag("error") && !isTty();
    }

    @Override
    public boolean isTty() {
        return exchange.flag("tty");
    }

    @Override
    public void onResize(ResizeListener listener) {
        resizeListener = listener;
    }

    @Override
    public void relayTo(URI url) throws IOException {
        answered = true;
        Relay.connect(exchange, url);
    }

    @Override
    public void serve(Command command) throws IOException, InterruptedException {
        answered = true;
        SpdySession session = SpdySession.accept(exchange, PROTOCOL);
        try {
            Map<String, SpdyStream> byType = new HashMap<>();
            long expected = Stream.of(true, hasStdin(), hasStdout(), hasStderr(), isTty())
                    .filter(wanted -> wanted)
                    .count();
            for (int i = 0; i < expected; i++) {
                SpdyStream stream = session.expectStream();
                byType.put(stream.header("streamtype"), stream);
            }
            Function<String, Optional<SpdyStream>> stream = type -> Optional.ofNullable(byType.get(type));
            Function<String, OutputStream> output =
                    type -> stream.apply(type).map(SpdyStream::output).orElseGet(OutputStream::nullOutputStream);
            stream.apply("resize")
                    .ifPresent(
                            sizes -> Thread.ofPlatform().name("resize").daemon().start(() -> followSize(sizes)));
            Status status;
            try {
                status = exitedWith(command.run(
                        stream.apply("stdin").map(SpdyStream::input).orElseGet(InputStream::nullInputStream),
                        output.apply("stdout"),
                        output.apply("stderr")));
            } catch (IOException | RuntimeException e) {
                status = failure(Failures.describe(e));
            }
            output.apply("error").write(Json.write(status).getBytes(UTF_8));
        } finally {
            session.finish();
        }
    }

    private void followSize(SpdyStream stream) {
        try (var sizes = Json.MAPPER.readerFor(JsonNode.class).<JsonNode>readValues(stream.input())) {
            sizes.forEachRemaining(size -> resizeListener.resized(
                    size.path("Width").asInt(0), size.path("Height").asInt(0)));
        } catch (RuntimeException _) {
            // The session goes on, at its last size.
        } finally {
            stream.close();
        }
    }

    private static Status exitedWith(int code) {
        if (code == 0) {
            Status success = new Status();
            success.setStatus("Success");
            return success;
        }
        Status status = failure("command terminated with exit code " + code);
        status.setReason("NonZeroExitCode");
        status.setDetails(new StatusDetails());
        status.getDetails().getCauses().add(new StatusCause(null, Integer.toString(code), "ExitCode"));
        return status;
    }

    private static Status failure(String message) {
        Status status = new Status();
        status.setStatus("Failure");
        status.setMessage(message);
        return status;
    }
}
