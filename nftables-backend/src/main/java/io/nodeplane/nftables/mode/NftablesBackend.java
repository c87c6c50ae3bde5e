package io.nodeplane.nftables.mode;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Audit;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.core.sync.DriftDetector;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.kernel.ForeignEdits;
import io.nodeplane.nftables.kernel.ProxyTable;
import io.nodeplane.nftables.kernel.TableDiff;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Ruleset;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps one family's table equal to the plans. Packets meet each sync as one transaction. */
final class NftablesBackend implements Backend, DriftDetector {
    private static final Logger log = LoggerFactory.getLogger(NftablesBackend.class);

    /** By these the kernel refuses to edit something that another program has put in our way. */
    private static final Set<Integer> OBSTRUCTED = Set.of(Errno.EBUSY, Errno.EEXIST, Errno.EOPNOTSUPP);

    /** A longer set is written afresh sooner than the kernel lists it. */
    static final int LONGEST_SET_TO_LIST = 100_000;

    private interface Elements {
        void forEach(Consumer<Element> each);
    }

    private final ProxyTable table;
    private final Sets sets;
    private final ProxyEvents events;
    private final NftablesMetrics.Family metrics;
    private final BackgroundListing listing;

    /** Kept across failed syncs. */
    private final Set<IpPort> formerUdpFrontends = new HashSet<>();

    private volatile DesiredTable desired;
    private @Nullable NodePolicy policy;
    private Set<Group> groups = Set.of();
    private volatile Ruleset ruleset = Ruleset.EMPTY;

    /** The keys at which the kernel may differ from what is desired. Null if it may differ anywhere. */
    private @Nullable Set<Element> keysInDoubt;

    NftablesBackend(
            ProxyTable table, BackgroundListing listing, Sets sets, ProxyEvents events, NftablesMetrics metrics) {
        this.listing = listing;
        this.table = table;
        this.sets = sets;
        this.events = events;
        this.metrics = metrics.family(table.family());
        this.desired = new DesiredTable(sets);
    }

    /** The writer is this backend, or one that wraps it. The inspector runs on other threads, so it needs a table of its own. */
    Dataplane dataplane(Backend writer, ProxyTable forInspector) {
        return new Dataplane(
                writer,
                this,
                new NftablesValidator(table, sets),
                new ElementInspector(forInspector, sets, () -> ruleset));
    }

    /** Any thread may go through them. */
    Collection<ServicePlan> plans() {
        return desired.plans();
    }

    @Override
    public Set<IpPort> reconcile(NodePolicy wanted, Collection<ServicePlan> plans) throws IOException {
        policy = wanted;
        plans.forEach(this::checkScheduler);
        write(() -> {
            gatherDoubts();
            if (isUnused()) {
                load(new TableLoad(sets, wanted, plans));
                return;
            }
            Elements elements = declare(plans);
            layOut();
            if (KubeProxyTable.isIn(table) || !adjust(elements, Optional.ofNullable(keysInDoubt))) {
                replace(elements);
            }
        });

        Set<IpPort> found = Set.copyOf(formerUdpFrontends);
        formerUdpFrontends.clear();
        return found;
    }

    /** The first reconcile then asks the kernel only about what has changed since, and has the rest listed in the background. */
    @Override
    public void standBy(NodePolicy wanted, Collection<ServicePlan> written) {
        desired.replaceAll(written, (_, _) -> {});
        keysInDoubt = written.size() < FEWEST_SERVICES_TO_TRUST ? null : new HashSet<>();
    }

    @Override
    public void update(List<PlanChange> changes) throws IOException {
        Batch batch = new Batch();
        for (PlanChange change : changes) {
            checkScheduler(change.after());
            desired.put(change.after(), batch::count);
        }
        try {
            write(() -> table.commit(desired.groups().equals(groups) ? batch.edits() : withNewRules(batch)));
        } catch (IOException e) {
            batch.forEach(this::doubt);
            throw e;
        }
    }

    /** An edit that is known is left to the quick check, so that it is reported as a repair. */
    @Override
    public boolean runPeriodicWork() throws IOException {
        ForeignEdits foreign = table.foreignEdits();
        if (foreign.first().isPresent()) {
            return false;
        }
        if (!foreign.isComplete()) {
            table.watchAfresh();
            listing.request();
            // The rules are few, so their repair need not wait for the elements to be listed.
            if (!table.compareWith(ruleset).matches(ruleset)) {
                return true;
            }
        }
        listing.startIfDue(ruleset, desired.plans());
        return listing.isFinished();
    }

    @Override
    public Optional<Audit> quickCheck() throws IOException {
        return table.foreignEdits().first().map(Audit::thatFound);
    }

    /** There is nothing to read: the kernel reports every edit, or that it could not. */
    @Override
    public Audit audit() {
        return () -> Optional::empty;
    }

    private void write(ProxyMode.Step write) throws IOException {
        try {
            write.run();
        } catch (IOException e) {
            metrics.syncFailures().inc();
            throw e;
        }
        keysInDoubt = new HashSet<>();
    }

    /** Lost notifications alone lead only to a listing. Writing sets afresh would lose more of them, without end. */
    private void gatherDoubts() throws IOException {
        ForeignEdits foreign = table.foreignEdits();
        table.watchAfresh();
        foreign.keysIn(ruleset.sets()).forEach(this::doubt);
        if (!foreign.isComplete() && foreign.first().isPresent()) {
            keysInDoubt = null;
        } else if (!foreign.isComplete() && keysInDoubt != null) {
            listing.request();
        }
        if (listing.isFinished()) {
            listing.takeSuspects().ifPresentOrElse(keys -> keys.forEach(this::doubt), () -> keysInDoubt = null);
        }
    }

    /** No packet meets a table without chains. Looking for one chain spares nearly every sync the listing of all. */
    private boolean isUnused() throws IOException {
        return !table.hasChain(Layout.NAT_OUTPUT)
                && table.compareWith(Ruleset.EMPTY).otherChains().isEmpty();
    }

    private void load(TableLoad load) throws IOException {
        keysInDoubt = null;
        removeLeftovers();
        try {
            table.commitInTurn(load);
        } catch (IOException e) {
            try {
                // The search for the cause would take its elements for the last good ones.
                if (isUnused()) {
                    removeLeftovers();
                }
            } catch (IOException too) {
                e.addSuppressed(too);
            }
            throw e;
        }
        desired = load.desired();
        groups = Set.copyOf(desired.groups());
        ruleset = load.ruleset();
    }

    /** A load that is cut short leaves an unused table. */
    private void removeLeftovers() throws IOException {
        if (table.exists()) {
            formerUdpFrontends.addAll(UdpFrontends.in(table));
            table.commit(Edit.removeTable());
        }
    }

    /** Returns all that is desired now. At a start that has just been made, and need not be made again. */
    private Elements declare(Collection<ServicePlan> plans) {
        if (!desired.plans().isEmpty()) {
            desired.replaceAll(plans, (element, _) -> doubt(element));
            return desired::forEachElement;
        }
        List<Element> made = new ArrayList<>();
        desired.replaceAll(plans, (element, _) -> made.add(element));
        made.forEach(this::doubt);
        return made::forEach;
    }

    private void doubt(Element element) {
        if (keysInDoubt != null) {
            keysInDoubt.add(element.key());
        }
    }

    private List<Edit> withNewRules(Batch batch) throws IOException {
        // Writing all rules would delete kube-proxy's, and it would not notice for an hour.
        if (KubeProxyTable.isIn(table)) {
            throw new IOException("kube-proxy has taken the " + table.family() + " table over");
        }
        Ruleset before = ruleset;
        layOut();
        return batch.edits(TableDiff.of(before, ruleset), ruleset);
    }

    private void layOut() {
        groups = Set.copyOf(desired.groups());
        ruleset = desired.ruleset(requireNonNull(policy));
    }

    /** Edits the table in place, which keeps clients' affinity. Returns false if that cannot be done. */
    private boolean adjust(Elements elements, Optional<Set<Element>> onlyKeys) throws IOException {
        TableDiff compared = table.compareWith(ruleset);
        if (compared.presence() == TableDiff.Presence.FLAGGED) {
            return false;
        }
        TableDiff diff = onlyKeys.isPresent() ? compared : compared.replacing(setsTooLongToList());
        Batch batch = new Batch();
        Set<Element> found = read(diff, onlyKeys);
        if (!onlyKeys.equals(Optional.of(Set.of()))
                || diff.intactSets().size() < ruleset.sets().size()) {
            elements.forEach(element -> {
                if (!diff.intactSets().contains(element.set().name())) {
                    batch.fill(element);
                } else if ((onlyKeys.isEmpty() || onlyKeys.get().contains(element.key())) && !found.remove(element)) {
                    batch.count(element, 1);
                }
            });
        }
        for (Element stale : found) {
            batch.count(stale, -1);
            UdpFrontends.of(stale, sets).ifPresent(formerUdpFrontends::add);
        }
        try {
            table.commit(batch.edits(diff, ruleset));
            return true;
        } catch (NetlinkException e) {
            if (!OBSTRUCTED.contains(e.errno())) {
                throw e;
            }
            metrics.cleanupFailures().inc();
            log.warn("Replacing the whole {} table: {}", table.family(), e.getMessage());
            return false;
        }
    }

    /** Those of frontends are always listed, as they hold counters and tell which UDP flows may be stale. */
    private List<NftSet> setsTooLongToList() {
        return ruleset.sets().stream()
                .filter(set -> desired.sizeOf(set) > LONGEST_SET_TO_LIST && !sets.holdsFrontends(set))
                .toList();
    }

    private Set<Element> read(TableDiff diff, Optional<Set<Element>> onlyKeys) throws IOException {
        Predicate<NftSet> intact = set -> diff.intactSets().contains(set.name());
        if (onlyKeys.isEmpty()) {
            return table.elementsOf(ruleset.sets().stream().filter(intact).toList());
        }
        Set<Element> found = new HashSet<>();
        for (Element key : onlyKeys.get()) {
            if (key.set().kind() != NftSet.Kind.DYNAMIC && intact.test(key.set())) {
                table.find(key).ifPresent(found::add);
            }
        }
        return found;
    }

    private void replace(Elements elements) throws IOException {
        formerUdpFrontends.addAll(UdpFrontends.in(table));
        Batch batch = new Batch();
        elements.forEach(batch::fill);
        table.commit(batch.replaceTable(ruleset));
    }

    private void checkScheduler(ServicePlan plan) {
        if (Scheduler.wishOf(plan).isEmpty()) {
            events.serviceWarning(
                    plan.name(),
                    plan.uid(),
                    "InvalidAnnotation",
                    "SyncProxyRules",
                    "nftables mode has the schedulers mh and sh, but no \""
                            + plan.scheduler().orElse("") + "\"; choosing at random");
        }
    }
}
