package io.nodeplane.lab.soak;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Wait;
import java.time.Duration;
import java.util.List;
import java.util.Random;

/** Faults that hit one Service. It is not among the churn's, where a chance change would do the proxy's job. */
final class ServiceFaults {
    private static final String SET_ASIDE = "nodeplane_services_set_aside";

    /** The proxy rests 120 times as long as an audit took, which on a busy machine comes to minutes, and at most to 15. */
    private static final Duration LONGEST_AUDIT_PERIOD = Duration.ofMinutes(16);

    /** A rule that has been tampered with, and the command that lists it. */
    private record Damage(String listing, String rule) {}

    private final Subject proxy;
    private final Network net;
    private final Cluster cluster;
    private final Witness witness;
    private final Random random;
    private final LabService victim;

    ServiceFaults(Subject proxy, Network net, Cluster cluster, Witness witness, Random random) {
        this.proxy = proxy;
        this.net = net;
        this.cluster = cluster;
        this.witness = witness;
        this.random = random;
        this.victim = cluster.service("victim").backedBy(net.remoteB);
    }

    List<Fault> faults() {
        if (proxy.variant.nftables()) {
            // Nothing can make this kernel refuse one Service's elements.
            return List.of(new Fault("an element is deleted", this::deleteAnElement));
        }
        return List.of(
                new Fault("a rule is edited, another deleted", true, this::tamper),
                new Fault("a Service is refused", this::refuse));
    }

    private Duration deleteAnElement() {
        boolean v6 = random.nextBoolean();
        Address target = victim.clusterIp(v6);
        witness.awaitCaughtUp();
        double repairs = proxy.repairs();
        proxy.run("nft delete element %s kube-proxy np-address-slots { %s . tcp . 80 . 0 }"
                .formatted(v6 ? "ip6" : "ip", target.ip()));
        Duration took = Patience.await(
                "the element to return", () -> net.localA.connect(target, Patience.PROBE) instanceof Outcome.Reached);
        Patience.await("the repair to be counted", () -> proxy.repairs() > repairs);
        return took;
    }

    /** Each family has an audit of its own, so one wait serves for both kinds of damage. */
    private Duration tamper() {
        boolean editV6 = random.nextBoolean();
        int number = 1 + random.nextInt(200);
        Host pod = absentPod("10.244.9." + number, "fd00:244:9::" + number);
        victim.backedBy(pod);
        witness.awaitCaughtUp();

        double repairs = proxy.repairs();
        List<Damage> damages = List.of(damage(pod, editV6, true), damage(pod, !editV6, false));
        long start = System.nanoTime();
        Wait.until(() -> "the audits to find " + damages, LONGEST_AUDIT_PERIOD, () -> {
            Wait.pause(Duration.ofSeconds(1));
            return proxy.repairs() >= repairs + damages.size(); // The counter is far cheaper to poll than the kernel.
        });
        for (Damage damage : damages) {
            Patience.await(
                    damage + " to be undone",
                    () -> proxy.run(damage.listing()).lines().anyMatch(damage.rule()::equals));
        }
        return Patience.since(start);
    }

    private Damage damage(Host pod, boolean v6, boolean edit) {
        String endpoint = (v6 ? "[" + pod.v6() + "]" : pod.v4()) + ":" + Network.POD_PORT;
        String listing = proxy.variant.ipvs() ? "ipvsadm -S -n" : proxy.iptables(v6) + "-save -t nat";
        List<String> lines = proxy.run(listing).lines().toList();
        String rule = lines.stream()
                .filter(line -> line.contains(endpoint) && !line.endsWith(" -w 0"))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("no rule leads to " + endpoint));
        proxy.run(proxy.variant.ipvs() ? ipvsCommand(rule, edit) : iptablesCommand(lines, rule, v6, edit));
        return new Damage(listing, rule);
    }

    private static String ipvsCommand(String server, boolean edit) {
        return "ipvsadm "
                + (edit
                        ? server.replaceFirst("^-a(.*) -w \\d+", "-e$1 -w 7")
                        : server.replaceFirst("^-a(.*) -m .*", "-d$1"));
    }

    private String iptablesCommand(List<String> lines, String rule, boolean v6, boolean edit) {
        String chain = rule.split(" ", -1)[1];
        int position = 1
                + lines.stream()
                        .filter(line -> line.startsWith("-A " + chain + " "))
                        .toList()
                        .indexOf(rule);
        String change = edit
                ? rule.replace("-A " + chain, "-R " + chain + " " + position).replace(":" + Network.POD_PORT, ":9")
                : "-D " + chain + " " + position;
        return proxy.iptables(v6) + " -w -t nat " + change;
    }

    private Duration refuse() {
        victim.backedBy(net.remoteB);
        witness.awaitCaughtUp();
        // IPVS itself refuses the LAN's broadcast address as a server.
        Host refused = absentPod("192.168.50.255", "fd00:244:9::ffff");
        proxy.saboteur.refuse(refused.v4());
        victim.backedBy(refused);
        Patience.await("the Service to be set aside", () -> proxy.metric(SET_ASIDE) > 0);

        witness.awaitCaughtUp();
        Outcome outcome = net.localA.connect(victim.clusterIp(), Duration.ofSeconds(10));
        if (!outcome.label().equals(net.remoteB.name())) {
            throw new IllegalStateException("the Service that was set aside lost its last good rules: " + outcome);
        }
        Patience.await("the Event ServiceSetAside", this::hasEvent);

        // Either the Service changes, or the kernel relents and a retry has to find that out.
        if (proxy.variant.ipvs() || random.nextBoolean()) {
            victim.backedBy(net.remoteB);
        } else {
            proxy.saboteur.behave();
        }
        Duration took = Patience.await("the Service to be taken back", () -> proxy.metric(SET_ASIDE) == 0);
        proxy.saboteur.behave();
        return took;
    }

    private boolean hasEvent() {
        return cluster
                .api()
                .events()
                .v1()
                .events()
                .inNamespace(LabService.NAMESPACE)
                .withField("reason", "ServiceSetAside")
                .list()
                .getItems()
                .stream()
                .anyMatch(event -> event.getRegarding().getName().equals(victim.name()));
    }

    private Host absentPod(String v4, String v6) {
        return new Host("absent", net.remoteB.namespace(), v4, v6, net.remoteB.nodeName(), false);
    }
}
