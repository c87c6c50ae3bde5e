package io.nodeplane.lab.soak;

import static io.nodeplane.lab.RepairDeadline.AMID_FOREIGN_RULES;
import static io.nodeplane.lab.RepairDeadline.WITH_SLACK;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Backing;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.ForeignRules;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Interference;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Responder;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What a crowded node and an awkward cluster bring. Under each, and under all at once, a change and a repair must get through. */
final class Crowding {
    private static final int SLICE = 250;
    private static final int HEALTH_CHECK_PORTS = 30;
    private static final int SILENT_CLIENTS = 1100;
    private static final Duration FOR_AN_ANSWER = Duration.ofSeconds(10);

    /** Something that is in force until it is closed. */
    @FunctionalInterface
    private interface Condition extends AutoCloseable {
        @Override
        void close();
    }

    private final Subject proxy;
    private final Network net;
    private final Cluster cluster;
    private final Witness witness;
    private final Flushes flushes;
    private final Footprint footprint;

    Crowding(Subject proxy, Network net, Cluster cluster, Witness witness, Flushes flushes, Footprint footprint) {
        this.proxy = proxy;
        this.net = net;
        this.cluster = cluster;
        this.witness = witness;
        this.flushes = flushes;
        this.footprint = footprint;
    }

    List<Fault> faults() {
        return List.of(
                new Fault("foreign rules", () -> under(AMID_FOREIGN_RULES, List.of(this::foreignRules))),
                new Fault("a busy neighbour", () -> under(WITH_SLACK, List.of(this::busyNeighbour))),
                new Fault(
                        "large Services",
                        true,
                        () -> footprint.ignoring(() -> under(WITH_SLACK, List.of(this::largeServices)))),
                new Fault(
                        "a crowded node: all at once",
                        true,
                        () -> footprint.ignoring(() -> under(
                                AMID_FOREIGN_RULES,
                                List.of(
                                        this::foreignRules,
                                        this::busyNeighbour,
                                        this::largeServices,
                                        this::healthCheckPorts,
                                        this::peerAsExternalIp,
                                        this::silentClients)))));
    }

    private Duration under(Duration allowed, List<Supplier<Condition>> conditions) {
        if (conditions.isEmpty()) {
            witness.awaitCaughtUp();
            Duration repair = flushes.flushPrerouting(allowed);
            witness.awaitCaughtUp();
            require(proxy.health("/livez") == 200, "/livez does not answer 200");
            return repair;
        }
        try (Condition _ = conditions.getFirst().get()) {
            return under(allowed, conditions.subList(1, conditions.size()));
        }
    }

    private Condition foreignRules() {
        return new ForeignRules(net.node.namespace(), proxy.variant)::close;
    }

    private Condition busyNeighbour() {
        Daemon neighbour = Interference.commitSteadily(net.node.namespace(), proxy.variant);
        return () -> {
            require(neighbour.isAlive(), "the busy neighbour has stopped: " + neighbour.endOfLog(5));
            neighbour.close();
            // It may have been killed between making its chain and deleting it.
            net.node.namespace().attempt(List.of(proxy.iptables(false), "-w", "-t", "mangle", "-X", "cni"));
        };
    }

    /** The guest kernel is about ten times slower. */
    private Condition largeServices() {
        int scale = System.getenv("LAB_GUEST") == null ? 4 : 1;
        List<LabService> services = List.of(
                withAbsentPods(cluster.service("large").externalLocal(), 5 * scale),
                withAbsentPods(cluster.service("large-sticky").externalLocal().sticky(60), scale));
        moveLocalEndpoints(services, net.localA);
        return () -> {
            moveLocalEndpoints(services, net.localB);
            services.forEach(this::delete);
        };
    }

    private LabService withAbsentPods(LabService service, int slices) {
        for (int slice = 0; slice < slices; slice++) {
            int subnet = 128 + slice;
            service.withSlice(
                    "absent-" + slice,
                    Map.of(),
                    IntStream.rangeClosed(1, SLICE)
                            .mapToObj(pod -> Backing.ready(new Host(
                                    "absent",
                                    net.remoteB.namespace(),
                                    "10.244." + subnet + "." + pod,
                                    "fd00:244:" + subnet + "::" + pod,
                                    net.remoteB.nodeName(),
                                    false)))
                            .toArray(Backing[]::new));
        }
        return service;
    }

    /** The Local policy sends an outsider to the one endpoint that exists. A client that it remembers must move too. */
    private void moveLocalEndpoints(List<LabService> services, Host pod) {
        services.forEach(service -> service.backedBy(pod));
        for (LabService service : services) {
            for (boolean v6 : List.of(false, true)) {
                awaitAnswer(net.outsider, service.loadBalancerIp(v6), pod.name());
            }
        }
    }

    private Condition healthCheckPorts() {
        List<LabService> services = Stream.generate(
                        () -> cluster.service("checked").externalLocal().backedBy(net.localB))
                .limit(HEALTH_CHECK_PORTS)
                .toList();
        return () -> {
            for (LabService service : services) {
                int status = net.outsider
                        .get(net.node.v4(), service.healthCheckPort(), "/")
                        .status();
                require(status == 200, "the health-check port of " + service.name() + " answered " + status);
                delete(service);
            }
        };
    }

    /** The peer is also the way to every remote pod, so the steady clients show at once if the node loses it. */
    private Condition peerAsExternalIp() {
        Address service = Address.tcp("192.168.50.11", 80);
        Address otherPort = service.withPort(7000);
        Responder peer = new Responder("peer", net.remoteA.namespace(), otherPort);
        LabService balancer = cluster.service("on-peer")
                .with(spec -> spec.setExternalIPs(List.of(service.ip())))
                .backedBy(net.localB);
        return () -> {
            for (Host client : List.of(net.node, net.localA)) {
                awaitAnswer(client, service, net.localB.name());
                Outcome outcome = client.connect(otherPort, FOR_AN_ANSWER);
                require(outcome.label().equals("peer"), client + " is cut off from the peer: " + outcome);
            }
            delete(balancer);
            peer.close();
        };
    }

    private Condition silentClients() {
        List<SocketChannel> clients = Stream.generate(() -> net.node
                        .namespace()
                        .inside(() -> SocketChannel.open(
                                Address.tcp("127.0.0.1", 10256).socketAddress())))
                .limit(SILENT_CLIENTS)
                .toList();
        require(proxy.health("/livez") == 200, "silent clients shut /livez out");
        return () -> clients.forEach(client -> net.node.namespace().inside(() -> {
            client.close();
            return client;
        }));
    }

    private void delete(LabService service) {
        service.delete();
        cluster.api()
                .discovery()
                .v1()
                .endpointSlices()
                .inNamespace(LabService.NAMESPACE)
                .withLabel("kubernetes.io/service-name", service.name())
                .delete();
    }

    private static void awaitAnswer(Host client, Address target, String from) {
        Patience.await(
                from + " to answer " + client + " at " + target,
                () -> client.connect(target, Patience.PROBE).label().equals(from));
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new IllegalStateException(otherwise);
        }
    }
}
