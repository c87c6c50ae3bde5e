package io.nodeplane.lab.soak;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;

/** Services that nothing touches, with a steady stream of new connections to them and flows that are held open. */
final class Clients implements AutoCloseable {
    private static final Duration PAUSE = Duration.ofMillis(50);

    /** The machine may stall for long. A packet that met a gap in the rules fails however long we wait. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private static final String EXCUSED = "connections: failed during the repair of a flush";
    private static final String FAILED = "connections: failed at any other time";

    private record Client(Host host, Address target, List<Host> pods) {
        Flow open() {
            return host.open(target);
        }

        boolean isServed(Outcome outcome) {
            return pods.stream().anyMatch(pod -> pod.name().equals(outcome.label()));
        }
    }

    private final Report report;
    private final Ticker ticker;
    private final List<Client> clients = new ArrayList<>();
    private final List<Client> resolvers = new ArrayList<>();
    private final Map<Client, Flow> held = new HashMap<>();
    private final ExecutorService connections = Executors.newVirtualThreadPerTaskExecutor();

    /** A connection that must succeed holds the read lock, and a flush the write lock. */
    private final ReentrantReadWriteLock calm = new ReentrantReadWriteLock(true);

    private int turn;

    Clients(Network net, Cluster cluster, Report report) {
        this.report = report;
        this.ticker = new Ticker(report);
        List<Host> pods = List.of(net.localA, net.remoteA);
        LabService web = exposed(cluster.service("web"), 32_001).backedBy(net.localA, net.remoteA);
        LabService dns = exposed(cluster.service("dns"), 32_002).protocol("UDP").backedBy(net.localA, net.remoteA);
        LabService sticky = exposed(cluster.service("sticky"), 32_003)
                .with(spec -> {
                    spec.setSessionAffinity("ClientIP");
                    spec.setExternalTrafficPolicy("Local");
                    spec.setHealthCheckNodePort(32_004);
                })
                .backedBy(net.localB);
        for (boolean v6 : List.of(false, true)) {
            for (LabService service : List.of(web, dns)) {
                clients.add(new Client(net.localB, service.clusterIp(v6), pods));
                clients.add(new Client(net.node, service.clusterIp(v6), pods));
                service.externalFrontends(net.node, v6).forEach(at -> clients.add(new Client(net.outsider, at, pods)));
            }
            clients.add(new Client(net.localB, sticky.clusterIp(v6), List.of(net.localB)));
            clients.add(new Client(net.outsider, sticky.loadBalancerIp(v6), List.of(net.localB)));
            resolvers.add(new Client(net.localB, dns.clusterIp(v6), pods));
        }
        Patience.await("the untouched Services to answer", this::allAreServed);
    }

    void start() {
        report.add(EXCUSED, 0);
        report.add(FAILED, 0);
        clients.forEach(this::hold);
        ticker.every(PAUSE, "the clients", () -> {
            Client client = clients.get(turn++ % clients.size());
            connections.execute(() -> connect(client));
        });
    }

    void checkHeldFlows() {
        askHeldFlows(true);
    }

    /** Excuses the connections that begin while it runs, and no others. */
    <T> T excusing(Supplier<T> outage) {
        checkHeldFlows();
        calm.writeLock().lock();
        try {
            T result = outage.get();
            askHeldFlows(false);
            return result;
        } finally {
            calm.writeLock().unlock();
        }
    }

    /** Call once the rules are gone. UDP flows that begin now must recover too, though conntrack has seen them fail. */
    void awaitService() {
        List<Flow> stranded = resolvers.stream().map(Client::open).toList();
        try {
            stranded.forEach(flow -> flow.ask(Duration.ofMillis(1)));
            Patience.await("the untouched Services to answer again", this::allAreServed);
            for (Flow flow : stranded) {
                Patience.await(
                        "a UDP flow that began during a flush to recover",
                        () -> flow.ask(Patience.PROBE) instanceof Outcome.Reached);
            }
        } finally {
            stranded.forEach(Flow::close);
        }
    }

    @Override
    public void close() {
        ticker.close();
        connections.close();
        held.values().forEach(Flow::close);
    }

    private void connect(Client client) {
        // Unlike lock(), this jumps the queue, so it fails only once the flush has really begun.
        boolean mustSucceed = calm.readLock().tryLock();
        try (Flow flow = client.open()) {
            Outcome outcome = flow.ask(PATIENCE);
            report.count("connections: " + client.target().protocol());
            if (!client.isServed(outcome)) {
                report.count(mustSucceed ? FAILED : EXCUSED);
                if (mustSucceed) {
                    report.violation(client + ": " + outcome.label());
                }
            }
        } catch (RuntimeException e) {
            report.violation(client + ": " + e);
        } finally {
            if (mustSucceed) {
                calm.readLock().unlock();
            }
        }
    }

    private void askHeldFlows(boolean mustLive) {
        Map.copyOf(held).forEach((client, flow) -> {
            Outcome outcome = flow.ask(mustLive ? PATIENCE : Patience.PROBE);
            report.count("held flows: asked");
            if (!client.isServed(outcome)) {
                if (mustLive) {
                    report.violation("the held flow of " + client + ": " + outcome.label());
                } else {
                    report.count("held flows: cut by a flush");
                }
                flow.close();
                hold(client);
            }
        });
    }

    private void hold(Client client) {
        Flow flow = client.open();
        held.put(client, flow);
        Outcome outcome = flow.ask(PATIENCE);
        if (!client.isServed(outcome)) {
            report.violation(client + ": " + outcome.label());
        }
    }

    private boolean allAreServed() {
        return clients.stream().allMatch(client -> {
            try (Flow flow = client.open()) {
                return client.isServed(flow.ask(Patience.PROBE));
            }
        });
    }

    /** The node port is fixed, to keep it clear of the churn's. */
    private static LabService exposed(LabService service, int nodePort) {
        return service.exposed().with(spec -> spec.getPorts().getFirst().setNodePort(nodePort));
    }
}
