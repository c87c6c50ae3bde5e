package io.nodeplane.lab.soak;

import static java.util.stream.Collectors.joining;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.KernelState;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.StatusPorts;
import io.nodeplane.lab.Wait;
import java.util.ArrayList;
import java.util.List;

/** Starts a second proxy on an empty twin of the node, and compares the two kernels. */
final class ColdStart {
    /** The twin reaches the API server from here. The node has it too, or their node ports would differ. */
    private static final String TWIN_ADDRESS = "192.168.50.250";

    private static final int MOST_LINES_SHOWN = 15;

    private final Subject proxy;
    private final Report report;
    private final String addresses;

    /** Call before the proxy has added addresses of its own. */
    ColdStart(Subject proxy, Report report) {
        this.proxy = proxy;
        this.report = report;
        proxy.node.namespace().ip("addr add " + TWIN_ADDRESS + "/32 dev pod0");
        addresses = proxy.run("ip -o addr show scope global")
                .lines()
                .map(line -> "addr add " + line.split(" +", -1)[3] + " dev eth0\n")
                .collect(joining());
    }

    /** Call when the proxy has caught up and nothing changes. */
    void compare() {
        List<String> live = new KernelState(proxy.node.namespace(), proxy.variant).all();
        List<String> cold = coldState();
        report.count("quiet points");
        if (live.equals(cold)) {
            report.progress("Quiet point: the kernel's " + live.size() + " lines equal a cold start");
        } else {
            report.violation("the kernel differs from a cold start (in order alone, if no line follows)\n"
                    + surplus("only live: ", live, cold) + surplus("only cold: ", cold, live));
        }
    }

    private List<String> coldState() {
        try (Namespace twin = new Namespace("twin")) {
            Shell.ip("link add twin up type veth peer name eth0 netns %s\nroute add %s dev twin"
                    .formatted(twin.name(), TWIN_ADDRESS));
            twin.ip(addresses + "link set eth0 up\nroute add default via 192.168.50.1 src " + TWIN_ADDRESS);
            Host host = new Host("twin", twin, proxy.node.v4(), proxy.node.v6(), Network.NODE_NAME, true);
            try (Daemon second = twin.start(proxy.command())) {
                Wait.until(
                        () -> "a cold start; its log:\n" + second.log(),
                        Patience.LONGEST,
                        () -> new StatusPorts(host).health("/readyz") == 200);
                return new KernelState(twin, proxy.variant).all();
            } finally {
                Shell.ip("link delete twin");
            }
        }
    }

    private static String surplus(String label, List<String> lines, List<String> others) {
        List<String> surplus = new ArrayList<>(lines);
        others.forEach(surplus::remove);
        return surplus.stream()
                .limit(MOST_LINES_SHOWN)
                .map(line -> label + line + "\n")
                .collect(joining());
    }
}
