package io.nodeplane.agent.server;

import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.provider.LogOptions;
import io.nodeplane.provider.PodProvider;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;

/** Passes one request for logs, exec, attach or port-forward on to the pod's provider. */
record PodRoutes(Exchange exchange, PodProvider provider, NodePod pod) {
    static final Set<String> STREAMS = Set.of("exec", "attach", "portForward");

    void logs(String container, Instant now) throws IOException, InterruptedException {
        if (pod.container(container).isEmpty()) {
            throw new HttpError(404, "container \"" + container + "\" not found in pod \"" + pod.name() + '"');
        }
        if (!exchange.parameters("stream").stream().allMatch("All"::equals)) {
            throw new HttpError(400, "this node's agent does not support splitting the streams");
        }
        LogOptions options = new LogOptions(
                exchange.flag("previous"),
                exchange.flag("follow"),
                exchange.flag("timestamps"),
                since(now),
                exchange.number("tailLines", 0),
                exchange.number("limitBytes", 1));
        OutputStream out = exchange.stream();
        provider.logs(pod.uid(), container, options, out);
        out.close();
    }

    void exec(String container) throws IOException, InterruptedException {
        RemoteCommand client = terminalFor(container);
        provider.exec(pod.uid(), container, exchange.parameters("command"), client);
        requireAnswered(client.isAnswered());
    }

    void attach(String container) throws IOException, InterruptedException {
        RemoteCommand client = terminalFor(container);
        provider.attach(pod.uid(), container, client);
        requireAnswered(client.isAnswered());
    }

    /** Only a WebSocket names its ports in the URL. */
    void portForward() throws IOException, InterruptedException {
        List<Integer> ports = new ArrayList<>();
        for (String list : exchange.parameters("port")) {
            for (String port : list.split(",", -1)) {
                ports.add(PortForward.portOf(port));
            }
        }
        PortForward client = new PortForward(exchange, ports);
        provider.portForward(pod.uid(), client);
        requireAnswered(client.isAnswered());
    }

    private RemoteCommand terminalFor(String container) throws HttpError {
        if (Stream.of("input", "output", "error").noneMatch(exchange::flag)) {
            throw new HttpError(400, "you must specify at least 1 of stdin, stdout, stderr");
        }
        if (pod.container(container).isEmpty()) {
            throw new HttpError(404, "container not found (\"" + container + "\")");
        }
        return new RemoteCommand(exchange);
    }

    private void requireAnswered(boolean answered) throws IOException {
        if (!answered) {
            throw new IOException("the pod provider " + provider.name() + " has neither served nor relayed the stream");
        }
    }

    private Optional<Instant> since(Instant now) throws HttpError {
        OptionalLong seconds = exchange.number("sinceSeconds", 1);
        if (seconds.isPresent()) {
            return Optional.of(now.minusSeconds(Math.min(seconds.getAsLong(), Integer.MAX_VALUE)));
        }
        try {
            return exchange.parameters("sinceTime").stream().findFirst().map(Instant::parse);
        } catch (DateTimeParseException _) {
            throw new HttpError(400, "sinceTime must be a time such as 2026-01-02T15:04:05Z");
        }
    }
}
