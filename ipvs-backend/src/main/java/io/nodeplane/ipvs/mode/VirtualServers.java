package io.nodeplane.ipvs.mode;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Destinations;
import io.nodeplane.core.time.Deadline;
import io.nodeplane.ipvs.kernel.IpvsEdit;
import io.nodeplane.ipvs.kernel.IpvsTable;
import io.nodeplane.ipvs.kernel.RealServer;
import io.nodeplane.ipvs.kernel.Scheduling;
import io.nodeplane.ipvs.kernel.VirtualServer;
import io.nodeplane.netlink.NetlinkException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/**
 * The virtual servers that are ours, kept in step with the kernel.
 *
 * <p>A TCP endpoint that is no longer wanted gets weight 0, which keeps its connections and gives it no new ones. The
 * kernel holds that mark, so a restart finds every draining server again.
 *
 * <p>The kernel searches a virtual server's whole list for each real server that it adds, so 20,000 take seconds. A
 * very long list is therefore written in parts, between which other Services get their turn.
 */
final class VirtualServers {
    /** Bounds how many virtual servers with draining endpoints one round checks on the sync thread. */
    private static final int CHECKS_PER_ROUND = 200;

    /** Checking the draining servers may take at most 1/{@code LOOK_SHARE} of the sync thread's time. */
    private static final int LOOK_SHARE = 20;

    /**
     * A list is filled to this length at once. Beyond it, where each addition is slow, it grows by one part at a time.
     */
    private static final int REALS_AT_ONCE = 5_000;

    private static final int REALS_PER_PART = 500;

    /** How long one call may spend on later parts. */
    private static final Duration BACKLOG_BUDGET = Duration.ofMillis(400);

    /** Stands for a real server that someone has set to forward without NAT, so that it gets rewritten. */
    private static final int WRONG_METHOD = -1;

    record Applied(Scheduling scheduling, Destinations destinations) {
        /** Whether the kernel's virtual server matches this one. Draining real servers are ignored. */
        boolean isIn(IpvsTable table, Claim key) throws NetlinkException {
            if (table.server(key)
                    .filter(server -> server.scheduling().equals(scheduling))
                    .isEmpty()) {
                return false;
            }
            Map<IpPort, Integer> weights = new HashMap<>();
            table.realServers(key).stream()
                    .filter(real -> real.weight() != 0)
                    .forEach(real -> weights.put(real.at(), weightOf(real)));
            return weights.equals(weightsOf(destinations));
        }
    }

    private final IpvsTable table;
    private final Optional<Duration> drainTimeout;
    private final LongSupplier nanoTime;
    private final Map<Claim, Applied> applied = new LinkedHashMap<>();

    /** When each draining real server got weight 0. The virtual server to check next comes first. */
    private final Map<Claim, Map<IpPort, Long>> draining = new LinkedHashMap<>();

    /** The real servers that are wanted and not yet written. The virtual server to write next comes first. */
    private final SequencedMap<Claim, List<Destination>> backlog = new LinkedHashMap<>();

    private final Deadline nextLook;

    VirtualServers(IpvsTable table, Optional<Duration> drainTimeout, LongSupplier nanoTime) {
        this.table = table;
        this.drainTimeout = drainTimeout;
        this.nanoTime = nanoTime;
        this.nextLook = new Deadline(nanoTime);
    }

    /**
     * Starts again from these virtual servers, as read from the kernel. A drain in progress keeps its start time.
     *
     * @param settled those whose real servers are known to be as they were last read
     */
    void adopt(List<VirtualServer> ours, Set<Claim> settled) throws NetlinkException {
        Map<Claim, Map<IpPort, Long>> stillDraining = new LinkedHashMap<>();
        Map<Claim, Applied> known = new HashMap<>(applied);
        applied.clear();
        backlog.clear();
        for (VirtualServer server : ours) {
            if (settled.contains(server.key())) {
                applied.put(
                        server.key(),
                        new Applied(
                                server.scheduling(),
                                requireNonNull(known.get(server.key())).destinations()));
                continue;
            }
            // A list that another process adds to meanwhile may show an entry twice.
            Map<IpPort, Destination> weighted = new LinkedHashMap<>();
            for (RealServer real : table.realServers(server.key())) {
                if (real.weight() == 0) {
                    long since =
                            draining.getOrDefault(server.key(), Map.of()).getOrDefault(real.at(), nanoTime.getAsLong());
                    stillDraining
                            .computeIfAbsent(server.key(), _ -> new HashMap<>())
                            .put(real.at(), since);
                } else {
                    weighted.put(real.at(), new Destination(real.at(), Destination.Hairpin.NEVER, weightOf(real)));
                }
            }
            applied.put(
                    server.key(), new Applied(server.scheduling(), Destinations.of(List.copyOf(weighted.values()))));
        }
        draining.clear();
        draining.putAll(stillDraining);
    }

    /** Those that have just the real servers that are wanted, none of which is draining. */
    Set<Claim> settled(Function<Claim, Optional<ServiceState.Server>> wanted) {
        Set<Claim> settled = new HashSet<>();
        applied.forEach((key, server) -> wanted.apply(key)
                .filter(its -> !draining.containsKey(key)
                        && weightsOf(its.destinations()).equals(weightsOf(server.destinations())))
                .ifPresent(_ -> settled.add(key)));
        return settled;
    }

    void forgetDrains() {
        draining.clear();
    }

    /** The keys of our virtual servers, oldest first. */
    Set<Claim> keys() {
        return applied.keySet();
    }

    Map<Claim, Applied> copy() {
        return new HashMap<>(applied);
    }

    /** Describes the first of these that is ours and that the kernel does not have as we wrote it. */
    Optional<String> findChanged(List<Claim> suspects) throws NetlinkException {
        for (Claim key : suspects) {
            Applied expected = applied.get(key);
            if (expected != null && !expected.isIn(table, key)) {
                return Optional.of("the virtual server " + key + " was not as we wrote it");
            }
        }
        return Optional.empty();
    }

    /** Adds or changes the servers. New real servers come before old ones go, and a long list may leave a backlog. */
    void put(List<ServiceState.Server> wanted) throws NetlinkException {
        List<IpvsEdit> edits = new ArrayList<>();
        List<IpvsEdit> retirements = new ArrayList<>();
        List<Claim> newlyDraining = new ArrayList<>();
        for (ServiceState.Server server : wanted) {
            Applied before = applied.get(server.key());
            if (before == null) {
                edits.add(new IpvsEdit.Add(server.key(), server.scheduling()));
            } else if (!before.scheduling().equals(server.scheduling())) {
                edits.add(new IpvsEdit.Reschedule(server.key(), server.scheduling()));
            }
            Destinations present = before == null ? Destinations.NONE : before.destinations();
            Destinations.Difference change = present.differenceTo(server.destinations());
            Destinations now = deferExcess(server, change);
            applied.put(server.key(), new Applied(server.scheduling(), now));
            if (diffRealServers(
                    server.key(),
                    backlog.containsKey(server.key()) ? present.differenceTo(now) : change,
                    edits,
                    retirements)) {
                newlyDraining.add(server.key());
            }
        }
        // The kernel judges each edit alone. If it refuses a new real server, the old ones must still be there.
        table.apply(edits);
        table.apply(retirements);
        deleteDrained(newlyDraining);
    }

    void delete(List<Claim> unwanted) throws NetlinkException {
        unwanted.forEach(draining::remove);
        unwanted.forEach(backlog::remove);
        table.apply(unwanted.stream()
                .filter(key -> applied.remove(key) != null)
                .<IpvsEdit>map(IpvsEdit.Delete::new)
                .toList());
    }

    /** Writes more of the backlog, and checks the draining servers that were checked least recently. */
    void runPeriodicWork() throws NetlinkException {
        writeBacklog();
        if (nextLook.isDue()) {
            long start = nanoTime.getAsLong();
            deleteDrained(draining.keySet().stream().limit(CHECKS_PER_ROUND).toList());
            nextLook.setAfter(Duration.ofNanos(nanoTime.getAsLong() - start).multipliedBy(LOOK_SHARE));
        }
    }

    /** Writes parts of long lists until none is left or the time for it is up. */
    private void writeBacklog() throws NetlinkException {
        Deadline end = new Deadline(nanoTime);
        end.setAfter(BACKLOG_BUDGET);
        while (!backlog.isEmpty() && !end.isDue()) {
            Claim key = backlog.firstEntry().getKey();
            List<Destination> waiting = requireNonNull(backlog.remove(key));
            List<Destination> part = waiting.subList(0, Math.min(waiting.size(), REALS_PER_PART));
            if (part.size() < waiting.size()) {
                backlog.put(key, waiting.subList(part.size(), waiting.size()));
            }
            Applied before = requireNonNull(applied.get(key));
            List<Destination> both = new ArrayList<>(before.destinations());
            both.addAll(part);
            applied.put(key, new Applied(before.scheduling(), Destinations.of(both)));
            table.apply(part.stream()
                    .<IpvsEdit>map(real -> new IpvsEdit.AddReal(key, real.at(), real.weight()))
                    .toList());
        }
    }

    /** Returns the destinations to write now. New ones beyond the first part go to the backlog. */
    private Destinations deferExcess(ServiceState.Server server, Destinations.Difference change) {
        backlog.remove(server.key());
        Destinations wanted = server.destinations();
        if (wanted.size() <= REALS_AT_ONCE) {
            return wanted;
        }
        Set<IpPort> inKernel =
                new HashSet<>(draining.getOrDefault(server.key(), Map.of()).keySet());
        change.gone().forEach(destination -> inKernel.add(destination.at()));
        List<Destination> added = change.come().stream()
                .filter(destination -> !inKernel.contains(destination.at()))
                .toList();
        int allowance = Math.max(REALS_PER_PART, REALS_AT_ONCE - (wanted.size() - added.size()));
        if (added.size() <= allowance) {
            return wanted;
        }
        List<Destination> later = added.subList(allowance, added.size());
        backlog.put(server.key(), later);
        return Destinations.of(wanted.stream()
                .filter(Predicate.not(Set.copyOf(later)::contains))
                .toList());
    }

    private static Map<IpPort, Integer> weightsOf(List<Destination> destinations) {
        return destinations.stream().collect(toMap(Destination::at, Destination::weight));
    }

    private static int weightOf(RealServer real) {
        return real.translated() ? real.weight() : WRONG_METHOD;
    }

    /** Returns whether a real server has begun to drain. */
    private boolean diffRealServers(
            Claim key, Destinations.Difference change, List<IpvsEdit> edits, List<IpvsEdit> retirements) {
        Map<IpPort, Integer> weights = new LinkedHashMap<>();
        change.gone().forEach(destination -> weights.put(destination.at(), destination.weight()));
        Map<IpPort, Long> drains = requireNonNullElse(draining.remove(key), new HashMap<>());
        for (Destination destination : change.come()) {
            Integer weight =
                    drains.remove(destination.at()) != null ? Integer.valueOf(0) : weights.remove(destination.at());
            if (weight == null) {
                edits.add(new IpvsEdit.AddReal(key, destination.at(), destination.weight()));
            } else if (weight != destination.weight()) {
                edits.add(new IpvsEdit.Reweigh(key, destination.at(), destination.weight()));
            }
        }
        boolean drainsFirst = key.protocol() == Protocol.TCP;
        for (IpPort gone : weights.keySet()) {
            retirements.add(drainsFirst ? new IpvsEdit.Reweigh(key, gone, 0) : new IpvsEdit.DeleteReal(key, gone));
            if (drainsFirst) {
                drains.put(gone, nanoTime.getAsLong());
            }
        }
        if (!drains.isEmpty()) {
            draining.put(key, drains);
        }
        return drainsFirst && !weights.isEmpty();
    }

    /** Inactive connections count too: a half-closed one still carries data. */
    private void deleteDrained(List<Claim> keys) throws NetlinkException {
        List<IpvsEdit> edits = new ArrayList<>();
        for (Claim key : keys) {
            Set<IpPort> busy = table.realServers(key).stream()
                    .filter(real -> real.active() + real.inactive() > 0)
                    .map(RealServer::at)
                    .collect(toSet());
            Map<IpPort, Long> remaining = new HashMap<>();
            requireNonNull(draining.remove(key)).forEach((real, since) -> {
                boolean overdue = drainTimeout
                        .filter(timeout -> nanoTime.getAsLong() - since >= timeout.toNanos())
                        .isPresent();
                if (busy.contains(real) && !overdue && key.protocol() == Protocol.TCP) {
                    remaining.put(real, since);
                } else {
                    edits.add(new IpvsEdit.DeleteReal(key, real));
                }
            });
            if (!remaining.isEmpty()) {
                draining.put(key, remaining);
            }
        }
        table.apply(edits);
    }
}
