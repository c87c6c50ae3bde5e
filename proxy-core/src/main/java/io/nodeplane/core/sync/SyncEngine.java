package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodeTopology;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.core.time.Deadline;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Collections;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One step of the proxy: events in, kernel writes out. Its own work grows with the change, not with the cluster. */
public final class SyncEngine {
    private static final Logger log = LoggerFactory.getLogger(SyncEngine.class);

    private static final Duration ADDRESS_POLL_PERIOD = Duration.ofSeconds(5);

    private final ProxySettings settings;
    private final List<FamilySync> families;
    private final Supplier<Set<IpAddress>> localAddresses;

    private final ClusterState cluster;

    private final Deadline nextAddressPoll;
    private final Map<IpFamily, NodeTopology> topologies = new EnumMap<>(IpFamily.class);

    private boolean started;

    /** Creates an engine that writes nothing until it has seen {@link ClusterEvent.Listed}. */
    public SyncEngine(
            ProxySettings settings,
            List<FamilySync> families,
            Supplier<Set<IpAddress>> localAddresses,
            SyncContext context) {
        this.settings = settings;
        this.families = families;
        this.localAddresses = localAddresses;
        this.cluster = new ClusterState(context.events());
        this.nextAddressPoll = new Deadline(context.nanoTime());
    }

    /** Uses the wait for the first lists. Call it once no other proxy writes. */
    public void readAhead() {
        if (!started) {
            families.forEach(FamilySync::readAhead);
        }
    }

    /** Takes in the events and brings the kernel up to date. Returns false if there was nothing to write. */
    public boolean syncProxyRules(List<ClusterEvent> events) {
        events.forEach(this::noteTrigger);
        boolean wrote = false;
        if (plan(events)) {
            for (FamilySync family : families) {
                wrote |= family.sync();
            }
        }
        return wrote;
    }

    /** Takes in the events while another nodeplane writes the kernel. Returns whether we are prepared to take over. */
    boolean standBy(List<ClusterEvent> events, boolean announce) {
        boolean prepared = plan(events);
        for (FamilySync family : prepared ? families : List.<FamilySync>of()) {
            prepared &= family.standBy(announce);
        }
        return prepared;
    }

    /** Returns false until the first lists are complete. */
    private boolean plan(List<ClusterEvent> events) {
        Optional<Node> nodeBefore = cluster.node();
        Set<ObjectName> dirty = new LinkedHashSet<>();
        cluster.apply(events, dirty::add);
        if (!cluster.isListed()) {
            return false;
        }
        if (!started) {
            dirty.addAll(cluster.serviceNames());
        }
        if (!started || !cluster.node().equals(nodeBefore) || events.stream().anyMatch(SyncEngine::isAboutRanges)) {
            topologies.clear();
            refreshPolicies();
        }
        started = true;
        for (FamilySync family : families) {
            family.replan(
                    dirty,
                    cluster,
                    topologies.computeIfAbsent(family.family(), each -> settings.topology(each, cluster.node())));
        }
        return true;
    }

    /** Does the periodic checks that are due. What they find is written by the next {@link #syncProxyRules}. */
    public void runPeriodicWork() {
        if (!started) {
            return;
        }
        families.forEach(FamilySync::runPeriodicWork);
        if (nextAddressPoll.renewIfDue(ADDRESS_POLL_PERIOD)) {
            refreshPolicies();
        }
    }

    public EngineView view() {
        return new EngineView(cluster, families);
    }

    /** How long the engine can be left alone if no event comes. */
    Duration idleTime() {
        return started
                ? Collections.min(families.stream().map(FamilySync::idleTime).toList())
                : ADDRESS_POLL_PERIOD;
    }

    /** Whether the next sync will write over what someone else may have done to our rules. */
    boolean isAboutToRepair() {
        return families.stream().anyMatch(FamilySync::isAboutToRepair);
    }

    /** Whether a write is due even without a new event. */
    boolean isBehind() {
        return started && families.stream().anyMatch(FamilySync::isBehind);
    }

    /** Another proxy has written to the kernel, so all that we know of the kernel's state is invalid. */
    void startOver() {
        families.forEach(FamilySync::startOver);
    }

    private void refreshPolicies() {
        try {
            families.forEach(family -> family.setPolicy(settings.policy(family.family(), cluster.node(), localAddresses)
                    .withServiceRanges(cluster.serviceRanges())));
        } catch (UncheckedIOException e) {
            if (!started) {
                throw e;
            }
            log.warn("Keeping the node port addresses as they are: {}", e.getMessage());
        }
    }

    private static boolean isAboutRanges(ClusterEvent event) {
        return event instanceof ClusterEvent.ServiceCidrSet || event instanceof ClusterEvent.ServiceCidrGone;
    }

    /** A slice that is edited for another reason keeps its trigger time, which has been measured already. */
    private void noteTrigger(ClusterEvent event) {
        if (event instanceof ClusterEvent.SliceSet(Slice slice)
                && slice.triggered() != null
                && !cluster.hasTriggerOf(slice)) {
            for (FamilySync family : families) {
                if (family.family() == slice.family()) {
                    family.noteTrigger(slice.triggered());
                }
            }
        }
    }
}
