package io.nodeplane.iptables.driver;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.Audit;
import io.nodeplane.core.sync.Refusal;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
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
public final class Driver {
    private static final Logger log = LoggerFactory.getLogger(Driver.class);

    private final Iptables tools;
    private final IptablesMetrics.Family metrics;
    private final RestoreScript script;
    private final Stamp stamp;
    private final HookOrder hookOrder = new HookOrder();
    private AppliedChains applied = new AppliedChains(new HashMap<>());
    private Map<ChainId, List<Rule>> appliedFilterRules = new HashMap<>();
    private @Nullable Sentry sentry;
    private @Nullable Snapshot adopting;

    public Driver(Iptables tools, IptablesMetrics metrics) {
        this.tools = tools;
        this.metrics = metrics.family(tools.family());
        this.script = new RestoreScript(tools);
        this.stamp = tools.stamp();
    }

    public IpFamily family() {
        return tools.family();
    }

    public Snapshot read() throws IOException {
        try (InputStream save = tools.save()) {
            return Snapshot.parse(tools.family(), save);
        }
    }

    /** Passes every rule of every table to the listing. */
    public void scan(Listing listing) throws IOException {
        ListingParser.parse(tools.save(), Optional.empty(), listing);
    }

    /** See {@link Iptables#list}. Any thread may call this. */
    public Set<ChainId> list(List<ChainId> chains, Listing listing) throws IOException {
        return tools.list(chains, listing);
    }

    /** Starts from what the kernel holds. Every chain and hook of a proxy's that is not declared will be removed. */
    public Transaction adopt(Snapshot snapshot) {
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
        Snapshot snapshot = adopting;
        adopting = null;
        script.reset();
        try {
            write(transaction, snapshot == null ? HookEdits.NONE : adoptHooks(transaction, snapshot));
        } catch (IOException e) {
            metrics.failed(snapshot == null);
            throw e;
        } finally {
            script.shrink();
        }
        applied.committed(transaction.changed, transaction.removed);
        metrics.committed(applied, transaction);
        transaction.filter.forEach(chain -> appliedFilterRules.put(chain.id(), chain.rules()));
        transaction.removed.forEach(appliedFilterRules::remove);
        if (snapshot != null) {
            Stream<Hook> shared = transaction.shared.stream()
                    .flatMap(chain -> chain.rules().stream().map(rule -> new Hook(chain.id(), rule)));
            sentry = new Sentry(
                    tools,
                    stamp,
                    hookOrder,
                    applied,
                    Stream.concat(transaction.hooks.stream(), shared).toList());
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

    /** Of the owners whose chains the kernel would refuse, each with the reason. Changes no rule that a packet meets. */
    public <K> Map<K, Refusal> findRefused(Collection<K> owners, Duration budget, Function<K, List<Chain>> chainsOf)
            throws IOException {
        return new Trial<>(tools, budget, chainsOf).findRefused(owners);
    }

    /** See {@link Backend#glance}. Only after a commit. */
    public Optional<Audit> glance() throws IOException {
        return requireNonNull(sentry).glance();
    }

    /** See {@link Backend#audit}. Only after a commit. */
    public Audit audit() {
        return requireNonNull(sentry).audit();
    }

    /** Removes every chain and hook of a proxy's. */
    public void removeAll() throws IOException {
        commit(adopt(read()));
    }

    private HookEdits adoptHooks(Transaction transaction, Snapshot snapshot) throws IOException {
        keepBorrowed(transaction, snapshot);
        snapshot.unreadable.forEach(table -> log.warn(
                "iptables-save cannot print the {} {} table, so its unused chains stay; another program wrote rules there with nft or newer tools",
                family(),
                table));
        if (snapshot.unreadable.contains(Table.FILTER)) {
            lookUpSharedChains(transaction);
        }
        return HookEdits.between(snapshot, transaction, hookOrder, tools);
    }

    /** Writing a chain that we cannot read would drop its other owner's rules, so it is written only if ours are missing. */
    private void lookUpSharedChains(Transaction transaction) throws IOException {
        for (Chain chain : transaction.shared) {
            Stream<Hook> needed = Stream.concat(
                    transaction.hooks.stream().filter(hook -> hook.target().equals(chain.id())),
                    chain.rules().stream().map(rule -> new Hook(chain.id(), rule)));
            boolean complete = true;
            for (Hook rule : needed.toList()) {
                complete &= tools.contains(rule);
            }
            if (complete) {
                appliedFilterRules.put(chain.id(), chain.rules());
            }
        }
    }

    /** A chain that another program jumps to cannot be deleted. It is emptied, except the one that they use on purpose. */
    private static void keepBorrowed(Transaction transaction, Snapshot snapshot) {
        for (ChainId chain : snapshot.borrowed) {
            if (transaction.removed.remove(chain) && !chain.equals(ProxyChains.MARK_MASQ)) {
                transaction.declare(chain.with());
            }
        }
    }

    private void write(Transaction transaction, HookEdits hookEdits) throws IOException {
        List<Chain> shrinking = new ArrayList<>();
        for (Chain chain : transaction.filter) {
            List<Rule> interim = grow(chain.id(), chain.rules());
            if (!interim.equals(chain.rules())) {
                shrinking.add(chain);
            }
        }
        for (Chain chain : transaction.shared) {
            grow(chain.id(), chain.rules());
        }
        hookEdits.missingIn(Table.FILTER).forEach(script::insert);

        for (List<Chain> together : transaction.nat) {
            script.write(together);
        }
        hookEdits.missingIn(Table.NAT).forEach(script::insert);
        prune(Table.NAT, transaction, hookEdits);

        for (Chain chain : shrinking) {
            script.write(List.of(chain));
        }
        prune(Table.FILTER, transaction, hookEdits);
        prune(Table.MANGLE, transaction, hookEdits);
        script.run();
    }

    /** Gives a filter chain the wanted rules without taking any away, and returns what it then holds. */
    private List<Rule> grow(ChainId chain, List<Rule> wanted) throws IOException {
        List<Rule> present = appliedFilterRules.get(chain);
        if (present != null && Set.copyOf(present).containsAll(wanted)) {
            return present;
        }
        List<Rule> both = Stream.concat(wanted.stream(), present == null ? Stream.empty() : present.stream())
                .distinct()
                .toList();
        script.write(List.of(chain.with(both)));
        return both;
    }

    private void prune(Table table, Transaction transaction, HookEdits hookEdits) throws IOException {
        hookEdits.staleIn(table).forEach(script::remove);
        script.delete(transaction.removed.stream()
                .filter(chain -> chain.table() == table)
                .toList());
    }
}
