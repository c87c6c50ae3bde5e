package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Wait;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Gatherers;

/** A steady stream of new connections to some frontends, and one connection to each that is held open. */
public final class Traffic implements AutoCloseable {
    private static final int MOST_CONNECTIONS = 50_000;

    /** The machine may stall for long. A SYN that met a gap in the rules fails however long we wait, as conntrack remembers it. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    public record Client(Host host, Address target) {
        /** A pod and the node for the cluster IPs, and an outsider for all else. */
        static List<Client> ofEveryFrontend(LabService service, Network net) {
            List<Client> clients = new ArrayList<>();
            for (boolean v6 : List.of(false, true)) {
                clients.add(new Client(net.localA, service.clusterIp(v6)));
                clients.add(new Client(net.node, service.clusterIp(v6)));
                service.externalFrontends(net.node, v6)
                        .forEach(frontend -> clients.add(new Client(net.outsider, frontend)));
            }
            return clients;
        }

        /** What one connection of each comes to. They wait side by side, as silence takes a while to show. */
        static List<Outcome> connectAtOnce(List<Client> clients) {
            return clients.stream()
                    .gather(Gatherers.mapConcurrent(
                            clients.size(), client -> client.host().connect(client.target())))
                    .toList();
        }
    }

    /** A connection that stays open, and its first answer. */
    private record Held(Flow flow, Outcome first) {
        synchronized Outcome ask() {
            return flow.ask(PATIENCE);
        }
    }

    private final List<Client> clients;
    private final Map<Client, Held> held = new HashMap<>();
    private final Queue<String> failures = new ConcurrentLinkedQueue<>();
    private final AtomicInteger connections = new AtomicInteger();
    private final Thread stream;
    private volatile boolean running = true;

    public Traffic(List<Client> clients) {
        this.clients = clients;
        for (Client client : clients) {
            Flow flow = client.host().open(client.target());
            held.put(client, new Held(flow, flow.ask(PATIENCE)));
        }
        assertThat(held.values()).extracting(Held::first).hasOnlyElementsOfType(Outcome.Reached.class);
        stream = Thread.ofPlatform().daemon().start(this::connectSteadily);
    }

    public void assertNoNewConnectionFailed() {
        int before = connections.get();
        await().until(() -> connections.get() > before + 2 * clients.size());
        assertThat(failures).as("failures among %s connections", connections).isEmpty();
    }

    public void assertHeldConnectionsLive() {
        held.forEach((client, open) ->
                assertThat(open.ask()).as("held by %s", client).isEqualTo(open.first()));
    }

    @Override
    public void close() {
        running = false;
        await().until(() -> !stream.isAlive());
        held.values().forEach(open -> open.flow().close());
    }

    /** Conntrack forgets a UDP flow that is silent for 30 s, and its next packet may then go to any endpoint. */
    private void keepAlive(Client client) {
        Held open = held.get(client);
        Outcome outcome = open.ask();
        if (!outcome.equals(open.first())) {
            failures.add(Instant.now() + " held by " + client + ": " + outcome + " after " + open.first());
        }
    }

    private void connectSteadily() {
        while (running && connections.get() < MOST_CONNECTIONS) {
            Client client = clients.get(connections.getAndIncrement() % clients.size());
            Outcome outcome = client.host().connect(client.target(), PATIENCE);
            if (!(outcome instanceof Outcome.Reached)) {
                failures.add(Instant.now() + " " + client + ": " + outcome.label());
            }
            if (client.target().protocol().equals("UDP")) {
                keepAlive(client);
            }
            Wait.pause(Duration.ofMillis(5));
        }
    }
}
