package io.nodeplane.lab.soak;

import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.ForeignRules;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.StatusPorts;
import io.nodeplane.lab.Variant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The one proxy process of a run, and the node that it runs on. */
final class Subject implements AutoCloseable {
    final Host node;
    final Variant variant;
    final Saboteur saboteur;

    private final ControlPlane plane;
    private @Nullable Daemon daemon;

    Subject(ControlPlane plane, Host node, Variant variant) {
        this.plane = plane;
        this.node = node;
        this.variant = variant;
        this.saboteur = new Saboteur(variant);
    }

    /** The sync period is short because it is also the least time between two audits. */
    List<String> command() {
        return variant.command(List.of(
                "--kubeconfig=" + plane.proxyKubeconfig(), "--iptables-sync-period=3s", "--ipvs-sync-period=3s"));
    }

    void start() {
        daemon = node.namespace().start(ForeignRules.unreadableBy(variant, saboteur.firstOnPathOf(command())));
        Patience.await("the proxy to be ready", () -> health("/readyz") == 200);
    }

    long pid() {
        return running().pid();
    }

    int health(String path) {
        running();
        return new StatusPorts(node).health(path);
    }

    double repairs() {
        return metric("nodeplane_repairs_total");
    }

    /** The sum over all labels. */
    double metric(String name) {
        running();
        Host.Page page = new StatusPorts(node).metrics();
        if (page.status() != 200) {
            throw new IllegalStateException("the proxy serves no metrics: " + page);
        }
        return StatusPorts.sum(page.body(), name);
    }

    long logLines() {
        return running().log().lines().count();
    }

    /** Without the conflicts that the churn makes on purpose. */
    String endOfLog(int most) {
        List<String> lines = (daemon == null ? "" : daemon.log())
                .lines()
                .filter(line -> !line.contains("AddressConflict"))
                .toList();
        return String.join("\n", lines.subList(Math.max(0, lines.size() - most), lines.size()));
    }

    String iptables(boolean v6) {
        return (v6 ? "ip6tables-" : "iptables-") + variant.tools();
    }

    /** Runs a command on the node. No word of it may hold a space. */
    String run(String command) {
        return node.namespace().run(command.split(" ", -1));
    }

    @Override
    public void close() {
        if (daemon != null) {
            daemon.close();
        }
    }

    private Daemon running() {
        if (daemon == null || !daemon.isAlive()) {
            throw new IllegalStateException("the proxy is not running");
        }
        return daemon;
    }
}
