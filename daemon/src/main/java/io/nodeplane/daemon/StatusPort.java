package io.nodeplane.daemon;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import com.sun.net.httpserver.HttpHandler;
import io.nodeplane.core.event.Events;
import io.nodeplane.core.health.Http;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Optional;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The health or the metrics port.
 *
 * <p>These ports are also how one proxy finds another: two on a node would undo each other's rules for ever.
 *
 * @param telltalePath a path on which a proxy's answer matches {@code telltale}, and few other programs' would
 */
record StatusPort(
        String purpose,
        String failureReason,
        InetSocketAddress address,
        HttpHandler handler,
        String telltalePath,
        String telltale) {
    private static final Logger log = LoggerFactory.getLogger(StatusPort.class);
    private static final Duration RIVAL_POLL = Duration.ofMillis(250);
    private static final Duration RETRY = Duration.ofSeconds(5);
    private static final int PROBE_MILLIS = 2000;

    static StatusPort health(InetSocketAddress address, HttpHandler handler) {
        return new StatusPort(
                "health", "FailedToStartProxierHealthcheck", address, handler, "/healthz", "\"lastUpdated\"");
    }

    static StatusPort metrics(InetSocketAddress address, HttpHandler handler) {
        return new StatusPort(
                "metrics",
                "FailedToStartMetricServer",
                address,
                handler,
                "/proxyMode",
                "\r\n\r\n(iptables|ipvs|nftables)");
    }

    /** Returns once no other proxy holds the port. If some other program does, a task keeps trying. */
    void open(boolean hardFail, Events events, Tasks tasks) throws IOException, InterruptedException {
        Optional<String> failure = bind();
        if (failure.isPresent() && hardFail) {
            throw new IOException(failure.get() + "; free the port or choose another");
        }
        if (failure.isPresent() && isHeldByAProxy(false)) {
            events.nodeWarning(
                    failureReason,
                    "StartKubeProxy",
                    "another proxy is running on this node and holds port " + address.getPort()
                            + "; writing nothing until it stops");
            while (isHeldByAProxy(true)) {
                Thread.sleep(RIVAL_POLL);
            }
            log.info("The other proxy has stopped");
        }
        failure = failure.flatMap(_ -> bind());
        if (failure.isPresent()) {
            events.nodeWarning(failureReason, "StartKubeProxy", failure.get() + "; retrying");
            tasks.start(purpose + "-port", () -> {
                do {
                    Thread.sleep(RETRY);
                } while (bind().isPresent());
            });
        }
    }

    private Optional<String> bind() {
        try {
            Http.listen(address, handler);
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of("cannot serve " + purpose + " on "
                    + new IpPort(IpAddress.of(address.getAddress()), address.getPort()) + ": " + e.getMessage());
        }
    }

    /** A holder that is slow to answer is taken for what it was before. */
    private boolean isHeldByAProxy(boolean wasBefore) {
        InetAddress host =
                address.getAddress().isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : address.getAddress();
        try (Socket socket = new Socket()) {
            socket.connect(new InetSocketAddress(host, address.getPort()), PROBE_MILLIS);
            socket.setSoTimeout(PROBE_MILLIS);
            socket.getOutputStream().write(("GET " + telltalePath + " HTTP/1.0\r\n\r\n").getBytes(US_ASCII));
            return Pattern.compile(telltale)
                    .matcher(new String(socket.getInputStream().readNBytes(4096), ISO_8859_1))
                    .find();
        } catch (SocketTimeoutException e) {
            return wasBefore;
        } catch (IOException e) {
            return false;
        }
    }
}
