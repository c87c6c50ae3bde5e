package io.nodeplane.daemon;

import io.nodeplane.core.event.Events;
import io.nodeplane.core.health.HealthCheckPorts;
import io.nodeplane.core.sync.SyncLoop;
import io.nodeplane.core.time.Deadline;
import io.nodeplane.daemon.host.OtherProxies;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.ProxyChains;
import io.nodeplane.iptables.nftables.KubeProxyTable;
import io.nodeplane.iptables.nftables.Nftables;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps to one proxy on the node, as two would undo each other's rules for ever. nodeplane is the one that gives way.
 *
 * <p>Another nodeplane shows by a lock. kube-proxy takes none, so it shows by its process, where we can see the
 * host's, or else by holding the health or metrics port, which it tries to get every five seconds.
 */
final class Tenancy implements SyncLoop.Rivals {
    private static final Logger log = LoggerFactory.getLogger(Tenancy.class);

    private static final Duration POLL = Duration.ofMillis(250);
    private static final Duration TABLE_CHECK_PERIOD = Duration.ofSeconds(5);
    private static final Duration PORT_OFFER = Duration.ofSeconds(7);

    private final List<StatusPort> ports;
    private final HealthCheckPorts healthChecks;
    private final List<Iptables> tools;
    private final Events events;
    private final Nftables nftables;
    private final Deadline nextTableCheck = new Deadline(System::nanoTime);
    private boolean hadTable = true;

    /** The last port is the one to offer a rival, so it should be the one that load balancers do not use. */
    Tenancy(List<StatusPort> ports, HealthCheckPorts healthChecks, List<Iptables> tools, Events events) {
        this.ports = ports;
        this.healthChecks = healthChecks;
        this.tools = tools;
        this.events = events;
        this.nftables = new Nftables(tools.getFirst().family());
    }

    /** Returns once no other proxy is running, with the ports open as far as they are free. */
    void enter(boolean hardFail) throws IOException, InterruptedException {
        while (!OtherProxies.tryLock()) {
            if (hardFail) {
                throw new IOException("another proxy is running on this node and holds its ports; stop it first");
            }
            announceWait();
            Thread.sleep(POLL);
        }
        for (StatusPort port : ports) {
            port.open(hardFail);
        }
    }

    /** In nftables mode kube-proxy has a table of its own. One that was there at our start is a leftover. */
    @Override
    public boolean haveAppeared() {
        if (!nextTableCheck.renewIfDue(TABLE_CHECK_PERIOD)) {
            return false;
        }
        boolean had = hadTable;
        try {
            hadTable = KubeProxyTable.existsIn(nftables);
        } catch (IOException e) {
            log.debug("{}", e.getMessage());
        }
        return hadTable && !had;
    }

    @Override
    public boolean giveWay() throws IOException, InterruptedException {
        if (!kubeProxyHasWritten()) {
            return false;
        }
        Optional<ProcessHandle> process = OtherProxies.kubeProxy();
        if (process.isPresent() || isPortTakenWhenOffered()) {
            announceWait();
            ports.forEach(StatusPort::close);
            healthChecks.suspend();
            while (process.filter(OtherProxies::isKubeProxy).isPresent()
                    || ports.stream().anyMatch(StatusPort::isHeldByAProxy)) {
                Thread.sleep(POLL);
            }
            log.info("The other proxy has stopped");
        }
        for (StatusPort port : ports) {
            port.open(false);
        }
        return true;
    }

    private void announceWait() {
        events.nodeWarning(
                "AnotherProxyRunning",
                "SyncProxyRules",
                "another proxy is running on this node; writing nothing until it stops");
    }

    private boolean kubeProxyHasWritten() {
        for (Iptables family : tools) {
            try {
                if (KubeProxyTable.exists(family.family()) || ProxyChains.areKubeProxys(family)) {
                    return true;
                }
            } catch (IOException e) {
                log.debug("Cannot tell whose the {} rules are: {}", family.family(), e.getMessage());
            }
        }
        return false;
    }

    private boolean isPortTakenWhenOffered() throws InterruptedException {
        if (ports.isEmpty()) {
            return false;
        }
        StatusPort offered = ports.getLast();
        log.info(
                "kube-proxy has written over our rules; releasing the {} port to see whether it is running",
                offered.kind());
        offered.close();
        Deadline end = new Deadline(System::nanoTime);
        end.setAfter(PORT_OFFER);
        while (!offered.isHeldByAProxy()) {
            if (end.isDue()) {
                return false;
            }
            Thread.sleep(POLL);
        }
        return true;
    }
}
