package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.event.Events;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.ProxySettings;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One step of the proxy: events in, kernel writes out. Its own work grows with the change, not with the cluster. */
public final class SyncEngine {
    private static final Logger log = LoggerFactory.getLogger(SyncEngine.class);
    private static final Duration TEND_PERIOD = Duration.ofSeconds(1);
    private static final Duration ADDRESS_POLL_PERIOD = Duration.ofSeconds(5);

    private final ProxySettings settings;
    private final List<FamilySync> families;
    private final Supplier<Set<IpAddress>> localAddresses;
    private final Duration syncPeriod;
    private final ClusterState cluster;
    private final Deadline nextTend;
    private final Deadline nextAddressPoll;
    private final Deadline nextDriftCheck;
    private boolean started;

    /**
     * Creates an engine that writes nothing until it has seen {@link ClusterEvent.Listed}.
     *
     * @param syncPeriod how often the kernel is checked for drift
     */
    public SyncEngine(
            ProxySettings settings,
            List<FamilySync> families,
            Supplier<Set<IpAddress>> localAddresses,
            Events events,
            Duration syncPeriod,
            LongSupplier nanoTime) {
        this.settings = settings;
        this.families = families;
        this.localAddresses = localAddresses;
        this.syncPeriod = syncPeriod;
        this.cluster = new ClusterState(events);
        this.nextTend = new Deadline(nanoTime);
        this.nextAddressPoll = new Deadline(nanoTime);
        this.nextDriftCheck = new Deadline(nanoTime);
    }

    /** Takes in the events and brings the kernel up to date. Returns false if there was nothing to write. */
    public boolean syncProxyRules(List<ClusterEvent> events) {
        Optional<Node> nodeBefore = cluster.node();
        Set<ObjectName> dirty = new LinkedHashSet<>();
        for (ClusterEvent event : events) {
            cluster.apply(event, dirty::add);
            noteTrigger(event);
        }
        if (!cluster.isListed()) {
            return false;
        }
        if (!started) {
            dirty.addAll(cluster.serviceNames());
            nextDriftCheck.setAfter(syncPeriod);
        }
        if (!started || !cluster.node().equals(nodeBefore)) {
            refreshPolicies();
        }
        started = true;

        boolean wrote = false;
        for (FamilySync family : families) {
            family.replan(dirty, cluster, settings.vantage(family.family(), cluster.node()));
            wrote |= family.sync();
        }
        return wrote;
    }

    /** Does the periodic checks that are due. What they find is written by the next {@link #syncProxyRules}. */
    public void tend() {
        if (!started) {
            return;
        }
        if (nextTend.renewIfDue(TEND_PERIOD)) {
            families.forEach(FamilySync::tend);
        }
        if (nextAddressPoll.renewIfDue(ADDRESS_POLL_PERIOD)) {
            refreshPolicies();
        }
        if (nextDriftCheck.renewIfDue(syncPeriod)) {
            families.forEach(FamilySync::checkForDrift);
        }
    }

    /** How long the engine can be left alone if no event comes. */
    Duration idleTime() {
        Stream<Duration> attempts =
                started ? families.stream().flatMap(family -> family.untilNextAttempt().stream()) : Stream.empty();
        return attempts.reduce(TEND_PERIOD, (a, b) -> a.compareTo(b) < 0 ? a : b);
    }

    private void refreshPolicies() {
        try {
            families.forEach(
                    family -> family.setPolicy(settings.policy(family.family(), cluster.node(), localAddresses)));
        } catch (UncheckedIOException e) {
            if (!started) {
                throw e;
            }
            log.warn("Keeping the node port addresses as they are: {}", e.getMessage());
        }
    }

    private void noteTrigger(ClusterEvent event) {
        if (event instanceof ClusterEvent.SliceSet(Slice slice) && slice.triggered() != null) {
            for (FamilySync family : families) {
                if (family.family() == slice.family()) {
                    family.noteTrigger(slice.triggered());
                }
            }
        }
    }
}
