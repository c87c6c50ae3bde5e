package io.nodeplane.bench.compare;

import io.nodeplane.bench.Workload;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Shell;
import java.util.List;
import java.util.function.Function;

/** A node between a client pod and one namespace that answers for every pod of the workload. */
final class Bed implements AutoCloseable {
    private final Namespace node = new Namespace("node");
    private final Namespace client = new Namespace("client");
    private final Namespace pods = new Namespace("pods");
    private final String uplink;
    private final Dialer dialer;

    /** Beds that exist at the same time need different slots, from 0 to 63. */
    Bed(int slot) {
        uplink = "bed" + slot;
        String gateway = gateway(slot);
        Shell.ip("link add %1$s up type veth peer name eth0 netns %2$s\naddr add %3$s/30 dev %1$s"
                .formatted(uplink, node.name(), gateway));
        node.ip("""
                addr add %s/30 dev eth0
                link set eth0 up
                route add default via %s
                link add client up type veth peer name eth0 netns %s
                addr add 10.244.1.1/30 dev client
                link add pods up type veth peer name eth0 netns %s
                addr add 192.168.51.1/30 dev pods
                route add %s via 192.168.51.2""".formatted(address(slot), gateway, client.name(), pods.name(), Workload.POD_CIDR));
        node.set("net.ipv4.ip_forward", "1");
        // kube-proxy reads the whole conntrack table at each sync, so our probes must not pile up there.
        node.set("net.netfilter.nf_conntrack_tcp_timeout_syn_sent", "1");
        node.set("net.netfilter.nf_conntrack_tcp_timeout_close", "1");
        client.ip("addr add 10.244.1.2/30 dev eth0\nlink set eth0 up\nroute add default via 10.244.1.1");
        pods.ip("""
                addr add 192.168.51.2/30 dev eth0
                link set eth0 up
                route add default via 192.168.51.1
                route add local %s dev lo""".formatted(Workload.POD_CIDR));
        dialer = new Dialer(pods);
        fromClient(Dialer::warmUp);
    }

    static String address(int slot) {
        return "192.168.50." + (4 * slot + 2);
    }

    static String gateway(int slot) {
        return "192.168.50." + (4 * slot + 1);
    }

    Namespace node() {
        return node;
    }

    /** Runs on the client's thread. The work must start no thread, which would be born in the client's namespace. */
    <T> T fromClient(Function<Dialer, T> work) {
        return client.inside(() -> work.apply(dialer));
    }

    /** The lines of the nat table. */
    List<String> natRules(String tools) {
        return node.run("xtables-" + tools + "-multi", "iptables-save", "-t", "nat")
                .lines()
                .toList();
    }

    @Override
    public void close() {
        dialer.close();
        Shell.run("ip", "link", "delete", uplink);
        List.of(client, pods, node).forEach(Namespace::close);
    }
}
