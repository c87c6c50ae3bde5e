package io.nodeplane.daemon;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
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
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The health or the metrics port, which is also how one proxy can find another. */
final class StatusPort {
    private static final Logger log = LoggerFactory.getLogger(StatusPort.class);
    private static final Duration RIVAL_POLL = Duration.ofMillis(250);
    private static final Duration RETRY = Duration.ofSeconds(5);
    private static final int PROBE_MILLIS = 2000;

    /** A proxy's answer on the path matches the telltale, and few other programs' would. */
    enum Kind {
        HEALTH("FailedToStartProxierHealthcheck", "/healthz", "\"lastUpdated\""),
        METRICS("FailedToStartMetricServer", "/proxyMode", "\r\n\r\n(iptables|ipvs|nftables)");

        private final String failureReason;
        private final String path;
        private final String telltale;

        Kind(String failureReason, String path, String telltale) {
            this.failureReason = failureReason;
            this.path = path;
            this.telltale = telltale;
        }
    }

    private final Kind kind;
    private final InetSocketAddress address;
    private final HttpHandler handler;
    private final Events events;
    private final Tasks tasks;
    private @Nullable HttpServer server;
    private boolean wanted;
private boolean heldByAProxy;

    StatusPort(Kind kind, InetSocketAddress address, HttpHandler handler, Events events, Tasks tasks) {
        this.kind = kind;
        this.address = address;
        this.handler = handler;
        this.events = events;
        this.tasks = tasks;
    }

    String purpose() {
        return kind.name().toLowerCase(Locale.ROOT);
    }

    /** Returns once no other proxy holds the port. If some other program does, a task keeps trying. */
    void open(boolean hardFail) throws IOException, InterruptedException {
        synchronized (this) {
            wanted = true;
        }
        Optional<String> failure = bind();
        if (failure.isPresent() && hardFail) {
            throw new IOException(failure.get() + "; free the port or choose another");
        }
        if (failure.isPresent() && isHeldByAProxy()) {
            events.nodeWarning(
                    kind.failureReason,
                    "StartKubeProxy",
                    "another proxy is running on this node and holds port " + address.getPort()
                            + "; writing nothing until it stops");
            while (isHeldByAProxy()) {
                Thread.sleep(RIVAL_POLL);
            }
            log.info("The other proxy has stopped");
        }
        failure = failure.flatMap(_ -> bind());
        if (failure.isPresent()) {
            events.nodeWarning(kind.failureReason, "StartKubeProxy", failure.get() + "; retrying");
            tasks.start(purpose() + "-port", () -> {
                do {
                    Thread.sleep(RETRY);
                } while (bind().isPresent());
            });
        }
    }

    synchronized void close() {
        wanted = false;
        if (server != null) {
            server.stop(0);
            server = null;
        }
    }

    private synchronized Optional<String> bind() {
        try {
            if (wanted && server == null) {
                server = Http.listen(address, handler);
            }
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of("cannot serve " + purpose() + " on "
                    + new IpPort(IpAddress.of(address.getAddress()), address.getPort()) + ": " + e.getMessage());
        }
    }

    boolean isHeldByAProxy() {
heldByAProxy = probe(heldByAProxy);
return heldByAProxy;
}

/** A holder that is slow to answer is taken for what it was before. */
private boolean probe(boolean wasBefore) {
        InetAddress host =
                address.getAddress().isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : address.getAddress();
        try (Socket socket = new Socket()) {
            socket.connect(new InetSocketAddress(host, address.getPort()), PROBE_MILLIS);
            socket.setSoTimeout(PROBE_MILLIS);
            socket.getOutputStream().write(("GET " + kind.path + " HTTP/1.0\r\n\r\n").getBytes(US_ASCII));
            return Pattern.compile(kind.telltale)
                    .matcher(new String(socket.getInputStream().readNBytes(4096), ISO_8859_1))
                    .find();
        } catch (SocketTimeoutException e) {
            return wasBefore;
        } catch (IOException e) {
            return false;
        }
    }
}
