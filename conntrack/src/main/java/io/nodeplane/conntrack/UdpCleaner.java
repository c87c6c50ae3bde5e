package io.nodeplane.conntrack;

import io.nodeplane.netlink.NetlinkException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes the conntrack entries that hold UDP clients to a backend that no longer serves.
 *
 * <p>UDP has no end of connection, so a client that keeps sending keeps its entry alive for ever. Callers name the
 * frontends that need a look; a thread of its own dumps the table, so that rule changes never wait for it. A frontend
 * stays pending until a whole pass has succeeded since it last changed.
 *
 * <p>A frontend is an address and port. The wildcard address stands for a node port: that port on any local address.
 */
public final class UdpCleaner {
    private static final Logger log = LoggerFactory.getLogger(UdpCleaner.class);
    private static final Duration FIRST_RETRY = Duration.ofMillis(250);
    private static final Duration LONGEST_RETRY = Duration.ofMinutes(1);

    /** Told of each finished pass. */
    @FunctionalInterface
    public interface Listener {
        void cleaned(int deleted, Duration took);
    }

    /** Compared by identity, so that a pass can tell whether a frontend was named again while it ran. */
    private static final class PendingCleanup {
        final boolean stillOurs;
        final Set<InetSocketAddress> serving = ConcurrentHashMap.newKeySet();

        PendingCleanup(boolean stillOurs, Set<InetSocketAddress> serving) {
            this.stillOurs = stillOurs;
            this.serving.addAll(serving);
        }
    }

    private final FlowTable table;
    private final InetAddress wildcard;
    private final Supplier<Set<InetAddress>> localAddresses;
    private final Listener listener;
    private final ConcurrentMap<InetSocketAddress, PendingCleanup> pending = new ConcurrentHashMap<>();
    private final Set<InetSocketAddress> current = ConcurrentHashMap.newKeySet();
    private final Semaphore work = new Semaphore(0);

    public UdpCleaner(StandardProtocolFamily family, Supplier<Set<InetAddress>> localAddresses, Listener listener) {
        this(
                new Ctnetlink(family),
                InetAddress.ofLiteral(family == StandardProtocolFamily.INET ? "0.0.0.0" : "::"),
                localAddresses,
                listener);
    }

    UdpCleaner(FlowTable table, InetAddress wildcard, Supplier<Set<InetAddress>> localAddresses, Listener listener) {
        this.table = table;
        this.wildcard = wildcard;
        this.localAddresses = localAddresses;
        this.listener = listener;
    }

    /** Fails if conntrack cannot be reached over netlink. Changes nothing. */
    public static void probeKernel() throws NetlinkException {
        new Ctnetlink(StandardProtocolFamily.INET).probe();
    }

    /** Call before rules begin to use these backends, so that a pass under way leaves their new flows alone. */
    public void spare(InetSocketAddress frontend, Set<InetSocketAddress> serving) {
        current.add(frontend);
        PendingCleanup order = pending.get(frontend);
        if (order != null) {
            order.serving.addAll(serving);
        }
    }

    /** Deletes the frontend's flows to any other backend, and those made before it had a rule. */
    public void keepOnly(InetSocketAddress frontend, Set<InetSocketAddress> serving) {
        current.add(frontend);
        pending.put(frontend, new PendingCleanup(true, serving));
        work.release();
    }

    /**
     * Deletes the translated flows of a frontend that is gone. Untranslated flows belong to the address's next owner.
     */
    public void retire(InetSocketAddress frontend) {
        current.remove(frontend);
        pending.put(frontend, new PendingCleanup(false, Set.of()));
        work.release();
    }

    /** Cleans until interrupted. */
    public void run() throws InterruptedException {
        Duration retry = FIRST_RETRY;
        while (true) {
            work.acquire();
            work.drainPermits();
            try {
                // Pausing for as long as the pass took keeps a huge table from costing a whole core.
                Thread.sleep(pass());
                retry = FIRST_RETRY;
            } catch (IOException | UncheckedIOException e) {
                log.warn("UDP conntrack cleanup failed, next try in {} ms: {}", retry.toMillis(), e.getMessage());
                Thread.sleep(retry);
                retry = Collections.min(List.of(retry.multipliedBy(2), LONGEST_RETRY));
                work.release();
            }
        }
    }

    Duration pass() throws IOException {
        Map<InetSocketAddress, PendingCleanup> covered = Map.copyOf(pending);
        if (covered.isEmpty()) {
            return Duration.ZERO;
        }
        long start = System.nanoTime();
        boolean hasNodePorts = covered.keySet().stream()
                .anyMatch(frontend -> frontend.getAddress().equals(wildcard));
        Set<InetAddress> local = hasNodePorts ? localAddresses.get() : Set.of();
        int deleted = table.deleteIf(flow -> isStale(flow, local));
        covered.forEach(pending::remove);
        Duration took = Duration.ofNanos(System.nanoTime() - start);
        log.debug("Deleted {} stale UDP conntrack entries in {} ms", deleted, took.toMillis());
        listener.cleaned(deleted, took);
        return took;
    }

    private boolean isStale(UdpFlow flow, Set<InetAddress> local) {
        InetAddress address = flow.destination().getAddress();
        PendingCleanup order = pending.get(flow.destination());
        // An external IP can be the node's own address, and then it beats a node port of the same number.
        if (order == null
                && (address.isLoopbackAddress() || local.contains(address))
                && !current.contains(flow.destination())) {
            order = pending.get(
                    new InetSocketAddress(wildcard, flow.destination().getPort()));
        }
        return order != null && !order.serving.contains(flow.backend()) && (order.stillOurs || flow.isTranslated());
    }
}
