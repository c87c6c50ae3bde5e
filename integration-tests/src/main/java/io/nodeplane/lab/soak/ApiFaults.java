package io.nodeplane.lab.soak;

import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Wait;
import java.time.Duration;
import java.util.List;

/** Faults that come between the proxy and the API server. */
final class ApiFaults {
    private static final Duration CUT = Duration.ofSeconds(3);

    private final ControlPlane plane;
    private final Subject proxy;
    private final Churn churn;
    private final Witness witness;

    ApiFaults(ControlPlane plane, Subject proxy, Churn churn, Witness witness) {
        this.plane = plane;
        this.proxy = proxy;
        this.churn = churn;
        this.witness = witness;
    }

    List<Fault> faults() {
        Fault cut = new Fault("API connections are cut", this::cut);
        return plane.isOurs() ? List.of(cut, new Fault("API server restarts", true, this::restart)) : List.of(cut);
    }

    /** The firewall is on the node's gateway. The API server is either there or, for a guest kernel, beyond it. */
    private Duration cut() {
        firewall("-I");
        try {
            witness.change();
            Patience.await(
                    "the firewall to reset a connection",
                    () -> Shell.run(proxy.iptables(false) + "-save", "-c")
                            .lines()
                            .anyMatch(line -> line.contains("tcp-reset") && !line.startsWith("[0:0]")));
            Wait.pause(CUT);
            requireHealthy();
        } finally {
            firewall("-D");
        }
        return witness.awaitLastChange();
    }

    private Duration restart() {
        churn.whilePaused(() -> {
            plane.stopApiServer();
            plane.startApiServer();
            requireHealthy();
        });
        witness.change();
        return witness.awaitLastChange();
    }

    private void firewall(String action) {
        for (String chain : List.of("INPUT", "FORWARD")) {
            Shell.run("%s -w %s %s -s %s -d %s -p tcp -j REJECT --reject-with tcp-reset"
                    .formatted(proxy.iptables(false), action, chain, proxy.node.v4(), ControlPlane.ADDRESS)
                    .split(" ", -1));
        }
    }

    private void requireHealthy() {
        int status = proxy.health("/healthz");
        if (status != 200) {
            throw new IllegalStateException("an outage of the API server turned /healthz to " + status);
        }
    }
}
