package io.nodeplane.core.lock;

import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.status.OperatorRoutes;
import io.nodeplane.core.task.Tasks;
import io.nodeplane.http.Handler;
import io.nodeplane.http.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Our listener on the health or the metrics port. */
public final class StatusPort {
    private static final Logger log = LoggerFactory.getLogger(StatusPort.class);
    private static final Duration RIVAL_POLL = Duration.ofMillis(250);
    private static final Duration RETRY = Duration.ofSeconds(5);

    private final HttpServer server;
    private final ProxyPort kind;
    private final InetSocketAddress address;
    private final Handler handler;
    private final ProxyEvents events;
    private final Tasks tasks;
    private final List<HttpServer.Listener> listeners = new ArrayList<>();
    private boolean wanted;
    private boolean heldByAProxy;

    public StatusPort(
            HttpServer server,
            ProxyPort kind,
            InetSocketAddress address,
            Handler handler,
            ProxyEvents events,
            Tasks tasks) {
        this.server = server;
        this.kind = kind;
        this.address = address;
        this.handler = handler;
        this.events = events;
        this.tasks = tasks;
    }

    ProxyPort kind() {
        return kind;
    }

    /** Returns once no other proxy holds the port. If some other program does, a task keeps trying. */
    void open(boolean hardFail, Runnable whileWaiting) throws IOException, InterruptedException {
        synchronized (this) {
            wanted = true;
        }
        Optional<String> failure = bind();
        if (failure.isPresent() && hardFail) {
            throw new IOException(failure.get() + "; free the port or choose another");
        }
        if (failure.isPresent() && isHeldByAProxy()) {
            warn("another proxy is running on this node and holds port " + address.getPort()
                    + "; writing nothing until it stops");
            while (isHeldByAProxy()) {
                whileWaiting.run();
                Thread.sleep(RIVAL_POLL);
            }
            log.info("The other proxy has stopped");
        }
        failure = failure.flatMap(_ -> bind());
        if (failure.isPresent()) {
            warn(failure.get() + "; retrying");
            tasks.start(kind + "-port", () -> {
                do {
                    Thread.sleep(RETRY);
                } while (bind().isPresent());
            });
        }
    }

    /** Listens beside another nodeplane. Returns false if that one is too old to share, or unwell, which we must not hide. */
    synchronized boolean share() {
        try {
            if (ProxyPort.isLive(address)) {
                listeners.add(server.listen(address, handler, HttpServer.Sharing.JOIN));
            }
        } catch (IOException e) {
            log.info("The other nodeplane does not share the {} port: {}", kind, e.getMessage());
        }
        return !listeners.isEmpty();
    }

    boolean isHeldByKubeProxy() {
        try {
            return isHeldByAProxy() && ProxyPort.isKubeProxys(address);
        } catch (IOException _) {
            return false;
        }
    }

    synchronized void close() {
        wanted = false;
        listeners.forEach(HttpServer.Listener::close);
        listeners.clear();
    }

    /** If the port's holder is too slow to answer, the previous result stands. */
    boolean isHeldByAProxy() {
        heldByAProxy = switch (kind.holderOf(address)) {
            case A_PROXY -> true;
            case NOBODY, OTHER_PROGRAM -> false;
            case TOO_SLOW_TO_TELL -> heldByAProxy;
        };
        return heldByAProxy;
    }

    private synchronized Optional<String> bind() {
        try {
            if (wanted && listeners.isEmpty()) {
                listeners.add(server.listen(
                        address,
                        handler,
                        kind == ProxyPort.HEALTH ? HttpServer.Sharing.ALLOW : HttpServer.Sharing.NEVER));
                listenForSubcommands();
            }
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of("cannot serve " + kind + " on " + IpPort.of(address) + ": " + e.getMessage());
        }
    }

    /** Subcommands connect on loopback, so listen there too if metrics are bound to one of the node's addresses. */
    private void listenForSubcommands() {
        if (kind == ProxyPort.METRICS
                && !address.getAddress().isAnyLocalAddress()
                && !OperatorRoutes.LOOPBACK.contains(address.getAddress())) {
            try {
                listeners.add(server.listen(
                        new InetSocketAddress(OperatorRoutes.LOOPBACK.getFirst(), address.getPort()), handler));
            } catch (IOException e) {
                log.warn(
                        "status and explain will not work, as port {} is taken on loopback: {}",
                        address.getPort(),
                        e.getMessage());
            }
        }
    }

    private void warn(String note) {
        events.nodeWarning(
                kind == ProxyPort.HEALTH ? "FailedToStartProxierHealthcheck" : "FailedToStartMetricServer",
                "StartKubeProxy",
                note);
    }
}
