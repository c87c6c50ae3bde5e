package io.nodeplane.iptables.driver;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.Audit;
import io.nodeplane.core.sync.DriftDetector;
import io.nodeplane.core.sync.PlanRejection;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes the difference between declared chains and the kernel's.
 *
 * <p>The filter and nat tables commit separately. A packet that slipped between a removed reject and a missing DNAT
 * would leave an untranslated conntrack entry that hangs its client. So a commit goes in three steps:
 *
 * <ol>
 *   <li>filter chains gain their new rules, and keep the old ones;
 *   <li>nat chains are written, those that are jumped to first, and unused ones deleted;
 *   <li>filter chains lose their old rules.
 * </ol>
 *
 * <p>After a failure the driver cannot know what the kernel kept, so the next transaction must come from {@link #adopt}.
 */
public final class Driver implements DriftDetector {
    private static final Logger log = LoggerFactory.getLogger(Driver.class);

    private final Iptables tools;
    private final IptablesMetrics.Family metrics;
    private final RestoreScript script;
    private final TableGeneration stamp;
    private final HookOrder hookOrder = new HookOrder();
    private AppliedChains applied = new AppliedChains(new HashMap<>());
    private Map<ChainId, List<Rule>> appliedFilterRules = new HashMap<>();
    private @Nullable IptablesDriftDetector driftDetector;
    private @Nullable TableSnapshot adopting;
    private boolean kubeProxyExpected = true;

    public Driver(Iptables tools, IptablesMetrics metrics) {
        this.tools = tools;
        this.metrics = metrics.family(tools.family());
        this.script = new RestoreScript(tools);
        this.stamp = tools.stamp();
    }

    public IpFamily family() {
        return tools.family();
    }

    /** See {@link Iptables#has}. */
    public boolean has(Extension extension) throws IOException {
        return tools.has(extension);
    }

    /**
     * kube-proxy takes no lock, so it may write just after a look for its rules has found none. While they are not
     * expected, a {@link #read} that finds them fails, once, which lets the sync loop look again before they are replaced.
     */
    public void expectKubeProxy(boolean expected) {
        kubeProxyExpected = expected;
    }

    public TableSnapshot read() throws IOException {
        TableSnapshot snapshot = new TableSnapshot(family());
        tools.tables().scan(snapshot);
        if (snapshot.kubeProxys && !kubeProxyExpected) {
            kubeProxyExpected = true;
            throw new IOException("kube-proxy has just written over the " + family() + " rules");
        }
        return snapshot;
    }

    /**
     * The rules of some chains. Any thread may call this.
     *
     * @param alsoUseful which other chains to keep, if the tools print them anyway
     */
    public Map<ChainId, List<Rule>> rulesOf(List<ChainId> chains, Predicate<ChainId> alsoUseful) throws IOException {
        Set<ChainId> asked = Set.copyOf(chains);
        Map<ChainId, List<Rule>> found = new HashMap<>();
        tools.tables().list(chains, (chain, rule) -> {
            if (asked.contains(chain) || alsoUseful.test(chain)) {
                found.computeIfAbsent(chain, _ -> new ArrayList<>()).add(rule);
            }
        });
        return found;
    }

    /** Starts from what the kernel holds. Every chain and hook of a proxy's that is not declared will be removed. */
    public Transaction adopt(TableSnapshot snapshot) {
        applied = new AppliedChains(snapshot.owned);
        appliedFilterRules = snapshot.filterRules;
        adopting = snapshot;
        Transaction transaction = new Transaction(applied.all());
        transaction.removed.addAll(applied.all().keySet());
        return transaction;
    }

    /** Starts from what the last commit left. */
    public Transaction begin() {
        adopting = null;
        return new Transaction(applied.all());
    }

    public void commit(Transaction transaction) throws IOException {
        TableSnapshot snapshot = adopting;
        adopting = null;
        script.reset();
        try {
            write(transaction, snapshot == null ? HookEdits.NONE : adoptShared(transaction, snapshot));
        } catch (IOException e) {
            metrics.failed(snapshot == null);
            throw explained(e, transaction);
        } finally {
            script.shrink();
        }
        remember(transaction, snapshot);
    }

    /** Takes the transaction for written by another process. The audit finds where it was not. */
    public void assume(Transaction transaction) {
        TableSnapshot snapshot = adopting;
        adopting = null;
        if (snapshot != null) {
            keepBorrowed(transaction, snapshot);
        }
        remember(transaction, snapshot);
    }

    private void remember(Transaction transaction, @Nullable TableSnapshot snapshot) {
        applied.committed(transaction.changed, transaction.removed);
        transaction.filter.forEach(chain -> appliedFilterRules.put(chain.id(), chain.rules()));
        transaction.removed.forEach(appliedFilterRules::remove);
        metrics.committed(applied, transaction);
        if (snapshot != null) {
            driftDetector = new IptablesDriftDetector(tools, stamp, hookOrder, applied, List.copyOf(transaction.hooks));
        }
    }

    /** Writes a chain that nothing jumps to, to learn whether the kernel has the extensions that it uses. */
    public boolean accepts(Chain probe) {
        script.reset();
        try {
            script.write(List.of(probe));
            script.run();
            return true;
        } catch (IOException e) {
            log.debug("The kernel refused {}: {}", probe, e.getMessage());
            return false;
        }
    }

    /** Returns the owners whose chains the kernel refuses, each with the reason. Changes no rule that packets reach. */
    public <K> Map<K, PlanRejection> findRefused(
            Collection<K> owners, Duration budget, Function<K, List<Chain>> chainsOf) throws IOException {
        return new RuleBisector<>(tools, budget, chainsOf).findRefused(owners);
    }

    /** Call only after a commit. */
    @Override
    public Optional<Audit> quickCheck() throws IOException {
        return requireNonNull(driftDetector).quickCheck();
    }

    /** Call only after a commit. */
    @Override
    public Audit audit() {
        return requireNonNull(driftDetector).audit();
    }

    /** Removes every chain and hook of a proxy's. */
    public void removeAll() throws IOException {
        commit(adopt(read()));
    }

    private HookEdits adoptShared(Transaction transaction, TableSnapshot snapshot) throws IOException {
        keepBorrowed(transaction, snapshot);
        for (ChainId chain : transaction.shared) {
            if (!snapshot.shared.contains(chain)) {
                script.write(List.of(chain.with()));
            }
        }
        return HookEdits.between(snapshot, transaction, hookOrder);
    }

    /**
     * Adds the cause to a failure: the tools name our failed line, but not the other program's state that made it fail.
     */
    private IOException explained(IOException failure, Transaction transaction) {
        try {
            return obstaclesTo(tools, transaction.hooks).stream()
                    .findFirst()
                    .map(obstacle -> new IOException(
                            failure.getMessage() + ", because " + obstacle.cause() + "; " + obstacle.fix(), failure))
                    .orElse(failure);
        } catch (IOException e) {
            failure.addSuppressed(e);
            return failure;
        }
    }

    /** See {@link TableReader#obstaclesTo}. */
    public static List<TableReader.Obstacle> obstaclesTo(Iptables tools, List<Hook> hooks) throws IOException {
        return tools.tables()
                .obstaclesTo(hooks.stream()
                        .map(Hook::builtIn)
                        .filter(Hook::isBuiltIn)
                        .distinct()
                        .toList());
    }

    /**
     * A chain that another program jumps to cannot be deleted. It is emptied, except KUBE-MARK-MASQ, which they need.
     */
    private static void keepBorrowed(Transaction transaction, TableSnapshot snapshot) {
        for (ChainId chain : snapshot.borrowed) {
            if (transaction.removed.remove(chain) && !chain.equals(ProxyChains.MARK_MASQ)) {
                transaction.declare(chain.with());
            }
        }
    }

    private void write(Transaction transaction, HookEdits hookEdits) throws IOException {
        List<Chain> shrinking = new ArrayList<>();
        for (Chain chain : transaction.filter) {
            if (!grow(chain.id(), chain.rules())) {
                shrinking.add(chain);
            }
        }
        script.insert(hookEdits.missingIn(Table.FILTER));
        for (List<Chain> together : transaction.nat) {
            script.write(together);
        }
        script.insert(hookEdits.missingIn(Table.NAT));
        prune(Table.NAT, transaction, hookEdits);

        for (Chain chain : shrinking) {
            script.write(List.of(chain));
        }
        prune(Table.FILTER, transaction, hookEdits);
        prune(Table.MANGLE, transaction, hookEdits);
        script.run();
    }

    /** Adds the wanted rules to a filter chain without removing any, and returns whether it then holds only those. */
    private boolean grow(ChainId chain, List<Rule> wanted) throws IOException {
        List<Rule> present = appliedFilterRules.get(chain);
        if (present != null && Set.copyOf(present).containsAll(wanted)) {
            return false;
        }
        List<Rule> both = Stream.concat(wanted.stream(), present == null ? Stream.empty() : present.stream())
                .distinct()
                .toList();
        script.write(List.of(chain.with(both)));
        return both.equals(wanted);
    }

    private void prune(Table table, Transaction transaction, HookEdits hookEdits) throws IOException {
        script.remove(hookEdits.staleIn(table));
        script.delete(transaction.removed.stream()
                .filter(chain -> chain.table() == table)
                .toList());
    }
}
