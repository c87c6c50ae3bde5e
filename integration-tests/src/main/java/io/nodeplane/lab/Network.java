package io.nodeplane.lab;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One node under test, and everyone around it.
 *
 * <pre>
 * localA (pod0) ─┐                  ┌─ peer node, with remoteA and remoteB
 * localB (pod1) ─┼─ node ── LAN ────┼─ outsider and stranger
 * bridged (cbr0) ┘                  └─ the API server
 * </pre>
 *
 * <p>The peer answers outsiders directly, so a missing masquerade breaks a connection as it would in a real cluster.
 */
public final class Network implements AutoCloseable {
    public static final String NODE_NAME = "node-a";
    public static final String CLUSTER_CIDRS = "10.244.0.0/16,fd00:244::/32";
    public static final String SECOND_NODE_ADDRESS = "192.168.50.20";

    /** Every pod answers here with its name, and on the next port with its name and "-2". */
    public static final int POD_PORT = 8080;

    private final Deque<Runnable> teardown = new ArrayDeque<>();
    private final String bridge = "lan"
            + HexFormat.of().toHexDigits((short) ThreadLocalRandom.current().nextInt());

    public final Host node;
    public final Host peer;
    public final Host localA;
    public final Host localB;
    public final Host bridged;
    public final Host remoteA;
    public final Host remoteB;
    public final Host outsider;
    public final Host stranger;

    public Network() {
        Shell.variable("NODEPLANE_SEALED");
        Shell.ip("link add %1$s type bridge\naddr add 192.168.50.1/24 dev %1$s\nlink set %1$s up".formatted(bridge));
        teardown.push(() -> Shell.ip("link delete " + bridge));

        try {
            Namespace nodeSpace = onLan("node", 10);
            nodeSpace.set("net.ipv4.ip_forward", "1");
            nodeSpace.set("net.ipv6.conf.all.forwarding", "1");
            nodeSpace.ip("""
                addr add %s/24 dev eth0
                route add default via 192.168.50.1
                route add default via fd00:50::1
                route add 10.244.2.0/24 via 192.168.50.11
                route add fd00:244:2::/64 via fd00:50::11""".formatted(SECOND_NODE_ADDRESS));
            node = new Host("node", nodeSpace, "192.168.50.10", "fd00:50::10", NODE_NAME, true);

            localA = localPod("localA", 0, false);
            localB = localPod("localB", 1, false);
            bridged = localPod("bridged", 2, true);

            Namespace peerSpace = behindNode("peer", 11);
            peer = new Host("peer", peerSpace, "192.168.50.11", "fd00:50::11", "node-b", false);
            remoteA = remotePod("remoteA", peerSpace, 2);
            remoteB = remotePod("remoteB", peerSpace, 3);

            Namespace outside = behindNode("outside", 100);
            outside.ip("addr add 192.168.50.200/24 dev eth0\naddr add fd00:50::200/64 dev eth0");
            outsider = new Host("outsider", outside, "192.168.50.100", "fd00:50::100", "", false);
            stranger = new Host("stranger", outside, "192.168.50.200", "fd00:50::200", "", false);
        } catch (RuntimeException e) {
            close(); // A bridge that stayed would take the next network's traffic.
            throw e;
        }
    }

    /** Whether this kernel has SCTP sockets. */
    public static boolean hasSctp() {
        return Files.exists(Path.of("/proc/net/sctp"));
    }

    @Override
    public void close() {
        teardown.forEach(Runnable::run);
    }

    private Namespace namespace(String role) {
        Namespace namespace = new Namespace(role);
        teardown.push(namespace::close);
        return namespace;
    }

    private Namespace onLan(String role, int number) {
        Namespace namespace = namespace(role);
        Shell.ip("link add %1$s-%2$d master %1$s up type veth peer name eth0 netns %3$s"
                .formatted(bridge, number, namespace.name()));
        namespace.ip("addr add 192.168.50.%1$d/24 dev eth0\naddr add fd00:50::%1$d/64 dev eth0\nlink set eth0 up"
                .formatted(number));
        return namespace;
    }

    private Namespace behindNode(String role, int number) {
        Namespace namespace = onLan(role, number);
        namespace.ip("route add default via 192.168.50.10\nroute add default via fd00:50::10");
        return namespace;
    }

    private Host localPod(String name, int index, boolean onBridge) {
        Namespace namespace = namespace("pod");
        String link = onBridge ? "veth" + index : "pod" + index;
        String gatewayLink = onBridge ? "cbr0" : link;
        String v4 = "10.244.1." + (4 * index + 2);
        String gateway = "10.244.1." + (4 * index + 1);
        String prefix6 = "fd00:244:1:" + (index + 1) + "::";
        node.namespace()
                .ip("link add %s up type veth peer name eth0 netns %s\n".formatted(link, namespace.name())
                        + (onBridge ? "link add cbr0 up type bridge\nlink set " + link + " master cbr0\n" : "")
                        + "addr add %1$s/30 dev %3$s\naddr add %2$s1/64 dev %3$s"
                                .formatted(gateway, prefix6, gatewayLink));
        namespace.ip("""
                addr add %1$s/30 dev eth0
                addr add %3$s2/64 dev eth0
                link set eth0 up
                route add default via %2$s
                route add default via %3$s1""".formatted(v4, gateway, prefix6));
        return serving(new Host(name, namespace, v4, prefix6 + "2", NODE_NAME, false));
    }

    private Host remotePod(String name, Namespace peerSpace, int number) {
        Host pod = new Host(name, peerSpace, "10.244.2." + number, "fd00:244:2::" + number, "node-b", false);
        peerSpace.ip("addr add %s/32 dev lo\naddr add %s/128 dev lo".formatted(pod.v4(), pod.v6()));
        return serving(pod);
    }

    private Host serving(Host pod) {
        for (String ip : List.of(pod.v4(), pod.v6())) {
            for (String protocol : hasSctp() ? List.of("TCP", "UDP", "SCTP") : List.of("TCP", "UDP")) {
                teardown.push(new Responder(pod.name(), pod.namespace(), new Address(protocol, ip, POD_PORT))::close);
            }
            teardown.push(new Responder(pod.name() + "-2", pod.namespace(), Address.tcp(ip, POD_PORT + 1))::close);
        }
        return pod;
    }
}
