package io.nodeplane.agent.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.agent.task.Failures;
import io.nodeplane.provider.Tunnel;
import java.io.IOException;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** The client of a port-forward. Each connection is a pair of SPDY streams: one for its bytes, and one for an error. */
final class PortForward implements Tunnel {
    private static final String PROTOCOL = "portforward.k8s.io";

    private final Exchange exchange;
    private final List<Integer> ports;
    private volatile boolean answered;

    PortForward(Exchange exchange, List<Integer> ports) {
        this.exchange = exchange;
        this.ports = List.copyOf(ports);
    }

    static int portOf(String text) throws HttpError {
        if (!text.matches("[1-9]\\d{0,4}") || Integer.parseInt(text) > 65535) {
            throw new HttpError(400, '"' + text + "\" is not a port");
        }
        return Integer.parseInt(text);
    }

    boolean isAnswered() {
        return answered;
    }

    @Override
    public List<Integer> ports() {
        return ports;
    }

    @Override
    public void relayTo(URI url) throws IOException {
        answered = true;
        Relay.connect(exchange, url);
    }

    @Override
    public void serve(Forwarder forwarder) throws IOException {
        answered = true;
        SpdySession session = SpdySession.accept(exchange, PROTOCOL);
        Map<String, SpdyStream> halves = new HashMap<>();
        ExecutorService connections = Executors.newThreadPerTaskExecutor(
                Thread.ofPlatform().name("port-forward").daemon().factory());
        try {
            while (true) {
                SpdyStream stream = session.awaitStream();
                SpdyStream first = halves.remove(stream.header("requestid"));
                if (first == null) {
                    halves.put(stream.header("requestid"), stream);
                } else {
                    boolean dataCameFirst = first.header("streamtype").equals("data");
                    connections.execute(
                            () -> carry(forwarder, dataCameFirst ? first : stream, dataCameFirst ? stream : first));
                }
            }
        } catch (InterruptedException _) {
            // The client has gone.
        } finally {
            connections.shutdownNow();
            session.finish();
        }
    }

    private static void carry(Forwarder forwarder, SpdyStream data, SpdyStream error) {
        try {
            try {
                forwarder.forward(portOf(data.header("port")), data.input(), data.output());
            } catch (IOException | RuntimeException e) {
                error.output()
                        .write(("error forwarding port " + data.header("port") + ": " + Failures.describe(e))
                                .getBytes(UTF_8));
            }
        } catch (IOException | InterruptedException _) {
            // The client has gone.
        } finally {
            data.close();
            error.close();
        }
    }
}
