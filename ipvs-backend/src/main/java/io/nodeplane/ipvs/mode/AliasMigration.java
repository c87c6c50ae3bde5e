package io.nodeplane.ipvs.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.kernel.RealServer;
import io.nodeplane.ipvs.kernel.VirtualServer;
import io.nodeplane.netlink.NetlinkException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves frontends to their {@link Aliases aliases} from an address that kube-proxy or an earlier release has bound.
 *
 * <p>Connections through the old virtual server live only while the address is local. So the address is parked, and the
 * old server follows the Service's endpoints, until IPVS holds nothing for it. All progress is read from the kernel, so
 * a restart carries on.
 */
final class AliasMigration {
    private static final Logger log = LoggerFactory.getLogger(AliasMigration.class);

    /** Bounds how many old servers one round checks on the sync thread. */
    private static final int CHECKS_PER_ROUND = 200;

    /**
     * New clients get affinity in the old server too, so without this limit a busy server would stay pinned for ever.
     */
    private static final Duration LONGEST_PINNING = Duration.ofMinutes(15);

    enum Stage {
        /** Clients have affinity in the old server, which cannot be moved, so it still takes the new connections. */
        PINNED,
        /** The alias takes the new connections. */
        DRAINING,
        DONE
    }

    private record Progress(Stage stage, long since) {}

    private final IpvsKernel kernel;
    private final IpvsSettings settings;
    private final Map<Claim, Progress> unfinished = new ConcurrentHashMap<>();
    private final Map<IpAddress, Integer> serversAt = new HashMap<>();
    private final Deque<Claim> nextLooks = new ArrayDeque<>();
    private final Set<IpAddress> unneededRoutes = new HashSet<>();

    AliasMigration(IpvsKernel kernel, IpvsSettings settings) {
        this.kernel = kernel;
        this.settings = settings;
    }

    /** Starts again from what the kernel holds for these frontends. A migration in progress keeps its start time. */
    void adopt(KernelState found, Set<Claim> aliased) throws NetlinkException {
        Map<Claim, Progress> read = new HashMap<>();
        for (VirtualServer server : found.servers()) {
            Claim key = server.key();
            if (aliased.contains(key) && found.wasBound(key.at().address())) {
                boolean pinned = !found.sets().setEntries().contains(ProxySetEntry.of(ProxySet.NP_ALIASED, key))
                        && server.scheduling().persistenceSeconds() > 0;
                Progress earlier = unfinished.get(key);
                long since = earlier == null ? System.nanoTime() : earlier.since();
                read.put(key, new Progress(pinned ? Stage.PINNED : Stage.DRAINING, since));
            }
        }
        unfinished.keySet().retainAll(read.keySet());
        unfinished.putAll(read);
        serversAt.clear();
        read.keySet().forEach(key -> serversAt.merge(key.at().address(), 1, Integer::sum));
        nextLooks.clear();
        nextLooks.addAll(read.keySet());
        unneededRoutes.clear();
        found.parked().stream().filter(address -> !keepsLocal(address)).forEach(unneededRoutes::add);
    }

    boolean isUnderWay() {
        return !unfinished.isEmpty();
    }

    /** The frontend's migration stage. Any thread may call this. */
    Stage stageOf(Claim frontend) {
        Progress progress = unfinished.get(frontend);
        return progress == null ? Stage.DONE : progress.stage();
    }

    /** Whether the address is to be local by a route, and so must not be bound. */
    boolean keepsLocal(IpAddress address) {
        return serversAt.containsKey(address);
    }

    /**
     * Call before the aliases take connections, or the node would open some from an address that is about to be
     * removed.
     */
    void park(KernelState found, AppliedState state) throws NetlinkException {
        Set<IpAddress> addresses = serversAt.keySet();
        List<IpAddress> fresh = addresses.stream()
                .filter(address -> !found.parked().contains(address))
                .sorted()
                .toList();
        kernel.parked().park(fresh, state.addressPolicy().own());
        kernel.link().unbind(addresses.stream().filter(state.bound()::remove).toList());
        if (!fresh.isEmpty()) {
            log.warn(
                    "{} external addresses, such as {}, stay local only until their present connections end; if this node"
                            + " must go on answering ARP for them, pass --ipvs-bind-cidrs",
                    fresh.size(),
                    fresh.getFirst());
        }
    }

    /**
     * Checks the old servers that were checked least recently, and returns those that have reached their next stage.
     */
    Set<Claim> advance() throws NetlinkException {
        Set<Claim> advanced = new HashSet<>();
        for (int looks = Math.min(nextLooks.size(), CHECKS_PER_ROUND); looks > 0; looks--) {
            Claim key = nextLooks.remove();
            Progress progress = unfinished.get(key);
            if (progress == null) {
                continue;
            }
            Stage next = nextStage(key, progress);
            if (next != progress.stage()) {
                advanced.add(key);
            }
            if (next == Stage.DONE) {
                finish(key);
            } else {
                unfinished.put(key, new Progress(next, progress.since()));
                nextLooks.add(key);
            }
        }
        return advanced;
    }

    /**
     * Ends the migration of servers that are no longer wanted, and removes the routes that no server needs any more.
     */
    void release(Collection<Claim> unwanted) throws NetlinkException {
        unwanted.forEach(this::finish);
        kernel.parked().release(unneededRoutes);
        unneededRoutes.clear();
    }

    private void finish(Claim key) {
        IpAddress address = key.at().address();
        if (unfinished.remove(key) != null
                && serversAt.computeIfPresent(address, (_, count) -> count == 1 ? null : count - 1) == null) {
            unneededRoutes.add(address);
        }
    }

    private Stage nextStage(Claim key, Progress progress) throws NetlinkException {
        Duration waited = Duration.ofNanos(System.nanoTime() - progress.since());
        boolean overdue = settings.drainTimeout()
                .or(() -> Optional.of(LONGEST_PINNING).filter(_ -> progress.stage() == Stage.PINNED))
                .filter(timeout -> waited.compareTo(timeout) >= 0)
                .isPresent();
        List<RealServer> reals = overdue ? List.of() : kernel.table().realServers(key);
        if (progress.stage() == Stage.PINNED) {
            // Never straight to DONE: a connection may yet reach the old server before the alias takes over.
            return reals.stream().anyMatch(real -> real.pinnedClients() > 0) ? Stage.PINNED : Stage.DRAINING;
        }
        return reals.stream().anyMatch(real -> real.active() + real.inactive() > 0) ? Stage.DRAINING : Stage.DONE;
    }
}
