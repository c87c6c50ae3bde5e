package io.nodeplane.lab.soak;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.lab.RepairDeadline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;

/** Faults that wipe out a whole part of the kernel's state, as a firewall reload does. */
final class Flushes {
    private static final String LATE = "flushes: repaired later than " + RepairDeadline.PROMISE.toSeconds() + " s";
    private static final String SERVERS = "ipvsadm -S -n";
    private static final String SETS = "ipset save";
    private static final String ADDRESSES = "ip -o addr show";

    private final Subject proxy;
    private final Clients clients;
    private final Random random;
    private final Report report;

    /** By the command that lists them, the lines that no churn takes away. */
    private final Map<String, Set<String>> lasting = new HashMap<>();

    /** Call while there are only the untouched Services. */
    Flushes(Subject proxy, Clients clients, Random random, Report report) {
        this.proxy = proxy;
        this.clients = clients;
        this.random = random;
        this.report = report;
        Stream.concat(
                        Stream.of(rules(false), rules(true)),
                        proxy.variant.ipvs() ? Stream.of(SERVERS, SETS, ADDRESSES) : Stream.empty())
                .forEach(listing -> lasting.put(listing, read(listing)));
        report.add(LATE, 0);
    }

    List<Fault> faults() {
        if (proxy.variant.nftables()) {
            // Judged by packets alone, as each commit makes nft start its listing again.
            return Stream.of(
                            "ruleset",
                            "table ip kube-proxy",
                            "map ip6 kube-proxy np-address-slots",
                            "set ip kube-proxy np-cluster-ip-frontends")
                    .map(what -> new Fault("nft flush " + what.split(" ", -1)[0], () -> outage("nft flush " + what)))
                    .toList();
        }
        List<Fault> faults = new ArrayList<>();
        faults.add(new Fault("iptables -F", () -> {
            boolean v6 = random.nextBoolean();
            // No connection needs the filter table to succeed, so none is excused.
            return repair(proxy.iptables(v6) + " -w -F", RepairDeadline.WITH_SLACK, () -> {}, rules(v6));
        }));
        faults.add(new Fault("iptables -t nat -F", () -> {
            boolean v6 = random.nextBoolean();
            return outage(proxy.iptables(v6) + " -w -t nat -F", rules(v6));
        }));
        if (proxy.variant.tools().equals("nft")) {
            faults.add(new Fault("nft flush ruleset", () -> outage("nft flush ruleset", rules(false), rules(true))));
        }
        if (proxy.variant.ipvs()) {
            faults.add(new Fault("ipvsadm -C", () -> outage("ipvsadm -C", SERVERS)));
            faults.add(new Fault("ipset flush", () -> outage("ipset flush " + someSet(), SETS)));
            faults.add(new Fault("kube-ipvs0 deleted", () -> outage("ip link delete kube-ipvs0", ADDRESSES)));
        }
        return faults;
    }

    /** Judged by packets alone, as the tools may be unable to list the rules. */
    Duration flushPrerouting(Duration allowed) {
        boolean v6 = random.nextBoolean();
        String command = proxy.variant.nftables()
                ? "nft flush chain " + (v6 ? "ip6" : "ip") + " kube-proxy nat-prerouting"
                : proxy.iptables(v6) + " -w -t nat -F PREROUTING";
        return clients.excusing(() -> repair(command, allowed, clients::awaitService));
    }

    Duration awaitIpv4Rules() {
        return awaitLasting(rules(false));
    }

    private Duration outage(String command, String... listings) {
        return clients.excusing(() -> repair(command, RepairDeadline.WITH_SLACK, clients::awaitService, listings));
    }

    private Duration repair(String command, Duration allowed, Runnable awaitTraffic, String... listings) {
        double repairs = proxy.repairs();
        report.progress("  " + command);
        proxy.run(command);
        long start = System.nanoTime();
        awaitTraffic.run();
        Stream.of(listings).forEach(this::awaitLasting);
        Duration took = Patience.since(start);
        if (took.compareTo(RepairDeadline.PROMISE) > 0) {
            report.count(LATE);
        }
        if (took.compareTo(allowed) > 0) {
            report.violation("the repair after " + command + " took " + took.toMillis() + " ms");
        }
        Patience.await("the repair after " + command + " to be counted", () -> proxy.repairs() > repairs);
        return took;
    }

    private Duration awaitLasting(String listing) {
        Set<String> wanted = requireNonNull(lasting.get(listing));
        return Patience.await(
                "the lines of " + listing + " to return", () -> read(listing).containsAll(wanted));
    }

    private String someSet() {
        List<String> filled = requireNonNull(lasting.get(SETS)).stream()
                .filter(line -> line.startsWith("add "))
                .map(line -> line.split(" ", -1)[1])
                .distinct()
                .sorted()
                .toList();
        return filled.get(random.nextInt(filled.size()));
    }

    /** A rule loses the name of its chain, because it moves as the dispatch trees grow. */
    private Set<String> read(String listing) {

        return proxy.run(listing)
                .lines()
                .filter(line -> !line.matches("(#|:|create ).*"))
                .map(line -> line.replaceFirst("^(-A KUBE-\\S+|\\d+:) ", ""))
                .collect(toSet());
    }

    private String rules(boolean v6) {
        return proxy.iptables(v6) + "-save";
    }
}
