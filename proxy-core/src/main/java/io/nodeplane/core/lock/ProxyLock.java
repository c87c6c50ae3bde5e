package io.nodeplane.core.lock;

import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.health.HealthCheckPorts;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.Standby;
import io.nodeplane.core.sync.SyncLoop;
import io.nodeplane.core.time.Deadline;
import java.io.IOException;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Allows only one proxy on the node, as two would undo each other's rules for ever. nodeplane is the one that gives
 * way.
 *
 * <p>Another nodeplane is detected by a lock. kube-proxy takes no lock, so it is detected by its process, if we can see
 * the host's processes, or else by its holding the health or metrics port, which it tries to bind every five seconds.
 */
public final class ProxyLock implements SyncLoop.OtherProxies {
    private static final Logger log = LoggerFactory.getLogger(ProxyLock.class);

    private static final Duration POLL = Duration.ofMillis(250);
    private static final Duration CHECK_PERIOD = Duration.ofSeconds(5);
    private static final Duration PORT_OFFER = Duration.ofSeconds(7);
    private static final Duration STANDBY_POLL = Duration.ofMillis(20);

    /** A wait for another nodeplane is normal for this long, and causes no Event. */
    private static final Duration LONGEST_UPGRADE = Duration.ofMinutes(2);

    private static final String WAITING = "another proxy is running on this node; writing nothing until it stops";

    /** What the kernel shows of other proxies. */
    public interface Host {
        /**
         * Takes the lock that only one nodeplane on the node can hold, until the process ends. Returns whether we hold
         * it.
         */
        boolean tryLock() throws IOException;

        /** Whether kube-proxy has written over our rules. */
        boolean kubeProxyHasWritten();

        /** The families in which another mode's tables have appeared since we took over. This check must be cheap. */
        Set<IpFamily> familiesWithNewTables();

        /** See {@link io.nodeplane.core.mode.Proxier#removeRules}. */
        void removeRules(IpFamily family) throws IOException;
    }

    private final List<StatusPort> ports;
    private final HealthCheckPorts healthChecks;
    private final Host host;
    private final ProxyEvents events;
    private final Deadline nextCheck = new Deadline(System::nanoTime);

    /**
     * The last port is freed to see whether another proxy takes it, so load balancers should not be using that port.
     */
    public ProxyLock(List<StatusPort> ports, HealthCheckPorts healthChecks, Host host, ProxyEvents events) {
        this.ports = ports;
        this.healthChecks = healthChecks;
        this.host = host;
        this.events = events;
    }

    /**
     * Returns once no other proxy is running, with the ports open as far as they are free.
     *
     * @param surging whether another nodeplane is expected, and so is no cause to fail hard
     */
    public void acquire(boolean hardFail, boolean surging, Standby standby) throws IOException, InterruptedException {
        if (!host.tryLock()) {
            if (hardFail && !surging) {
                throw new IOException("another proxy is running on this node and holds its ports; stop it first");
            }
            standBy(standby);
            if (ports.stream().anyMatch(StatusPort::isHeldByKubeProxy)) {
                freePorts(); // It came during the standby, and needs those that we have shared.
            }
        }

        for (StatusPort port : ports) {
            port.open(hardFail, standby::showReady);
        }
        standby.end();
    }

    private void freePorts() {
        ports.forEach(StatusPort::close);
        healthChecks.suspend();
    }

    /** Returns with the lock. Only the health port is shared, as two processes' counters would garble a scrape. */
    private void standBy(Standby standby) throws IOException, InterruptedException {
        log.info(WAITING);
        Deadline overdue = new Deadline(System::nanoTime);
        overdue.setAfter(LONGEST_UPGRADE);
        boolean prepared = false;
        while (!host.tryLock()) {
            if (standby.follow() && !prepared) {
                prepared = true;
                if (ports.stream()
                        .filter(port -> port.kind() == ProxyPort.HEALTH)
                        .allMatch(StatusPort::share)) {
                    standby.shareHealthChecks();
                }
                standby.showReady();
            }
            if (overdue.renewIfDue(LONGEST_UPGRADE)) {
                announceWait();
            }
            Thread.sleep(STANDBY_POLL);
        }
        log.info("The other proxy has stopped");
    }

    @Override
    public boolean haveAppeared() {
        return nextCheck.renewIfDue(CHECK_PERIOD)
                && !host.familiesWithNewTables().isEmpty();
    }

    @Override
    public boolean giveWay() throws IOException, InterruptedException {
        if (host.familiesWithNewTables().isEmpty() && !host.kubeProxyHasWritten()) {
            return false;
        }
        Optional<ProcessHandle> process = KubeProxyProcess.find();
        if (process.isPresent() || isPortTakenWhenOffered()) {
            announceWait();
            freePorts();
            Set<IpFamily> ceded = EnumSet.noneOf(IpFamily.class);
            while (process.filter(KubeProxyProcess::isKubeProxy).isPresent()
                    || ports.stream().anyMatch(StatusPort::isHeldByAProxy)) {
                // It writes one family after the other, and until it has, our rules are all that the node has.
                host.familiesWithNewTables().stream().filter(ceded::add).forEach(this::removeRules);
                Thread.sleep(POLL);
            }
            log.info("The other proxy has stopped");
        }
        for (StatusPort port : ports) {
            port.open(false, () -> {});
        }
        return true;
    }

    private void removeRules(IpFamily family) {
        try {
            host.removeRules(family);
        } catch (IOException e) {
            log.warn("Our {} rules stay beside the other proxy's, and will go stale: {}", family, e.getMessage());
        }
    }

    private void announceWait() {
        events.nodeWarning("AnotherProxyRunning", "SyncProxyRules", WAITING);
    }

    private boolean isPortTakenWhenOffered() throws InterruptedException {
        if (ports.isEmpty()) {
            return false;
        }
        StatusPort offered = ports.getLast();
        log.info("kube-proxy has written rules; releasing the {} port to see whether it is running", offered.kind());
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
