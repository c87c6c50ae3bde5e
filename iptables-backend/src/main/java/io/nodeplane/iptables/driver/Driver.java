package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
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
    private Map<ChainId, Fingerprint> applied = new HashMap<>();
    private Map<ChainId, List<Rule>> appliedFilterRules = new HashMap<>();
    private List<Hook> hooks = List.of();
    private @Nullable Snapshot adopting;

    public Driver(Iptables tools, IptablesMetrics metrics) {
        this.tools = tools;
        this.metrics = metrics.family(tools.family());
        this.script = new RestoreScript(tools);
    }

    public IpFamily family() {
        return tools.family();
    }

    public Snapshot read() throws IOException {
        try (InputStream save = tools.save()) {
            return Snapshot.parse(tools.family(), save);
        }
    }

    /** Starts from what the kernel holds. Every chain and hook of a proxy's that is not declared will be removed. */
    public Transaction adopt(Snapshot snapshot) {
        applied = snapshot.owned;
        appliedFilterRules = snapshot.filterRules;
        adopting = snapshot;
        metrics.adopted(applied);
        Transaction transaction = new Transaction(applied);
        transaction.removed.addAll(applied.keySet());
        return transaction;
    }

    /** Starts from what the last commit left. */
    public Transaction begin() {
        adopting = null;
        return new Transaction(applied);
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
        metrics.committed(applied, transaction);
        applied.putAll(transaction.changed);
        transaction.filter.forEach(chain -> appliedFilterRules.put(chain.id(), chain.rules()));
        for (ChainId chain : transaction.removed) {
            applied.remove(chain);
            appliedFilterRules.remove(chain);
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

    /** Checks one hook of each table, which is enough to notice a flush. */
    public Optional<String> findDrift() throws IOException {
        for (Table table : Table.values()) {
            Optional<Hook> hook = hooks.stream()
                    .filter(candidate -> candidate.builtIn().table() == table)
                    .findFirst();
            if (hook.isPresent() && !tools.contains(hook.get())) {
                return Optional.of("another program removed our hook from "
                        + hook.get().builtIn().name() + " in the " + table + " table");
            }
        }
        return Optional.empty();
    }

    /** Removes every chain and hook of a proxy's. */
    public void removeAll() throws IOException {
        commit(adopt(read()));
    }

    private record HookEdits(List<Hook> missing, List<Hook> stale) {
        static final HookEdits NONE = new HookEdits(List.of(), List.of());
    }

    private HookEdits adoptHooks(Transaction transaction, Snapshot snapshot) throws IOException {
        hooks = transaction.hooks;
        keepBorrowed(transaction, snapshot);
        snapshot.unreadable.forEach(table -> log.warn(
                "iptables-save cannot print the {} {} table, so its unused chains stay; another program wrote rules there with nft or newer tools",
                family(),
                table));
        if (snapshot.unreadable.contains(Table.FILTER)) {
            lookUpSharedChains(transaction);
        }
        List<Hook> missing = new ArrayList<>();
        for (Hook hook : hooks) {
            boolean present = snapshot.unreadable.contains(hook.builtIn().table())
                    ? tools.contains(hook)
                    : snapshot.hooks.contains(hook);
            if (!present) {
                missing.add(hook);
            }
        }
        return new HookEdits(
                missing,
                snapshot.hooks.stream()
                        .filter(hook -> ProxyChains.owns(hook)
                                && !hooks.contains(hook)
                                && !transaction.kept.contains(hook.target()))
                        .toList());
    }

    /** Writing a chain that we cannot read would drop its other owner's rules, so it is written only if ours are missing. */
    private void lookUpSharedChains(Transaction transaction) throws IOException {
        for (Chain chain : transaction.shared) {
            Stream<Hook> needed = Stream.concat(
                    hooks.stream().filter(hook -> hook.target().equals(chain.id())),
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
        in(Table.FILTER, hookEdits.missing()).forEach(script::insert);

        for (List<Chain> together : transaction.nat) {
            script.write(together);
        }
        in(Table.NAT, hookEdits.missing()).forEach(script::insert);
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
        in(table, hookEdits.stale()).forEach(script::remove);
        script.delete(transaction.removed.stream()
                .filter(chain -> chain.table() == table)
                .toList());
    }

    private static Stream<Hook> in(Table table, List<Hook> hooks) {
        return hooks.stream().filter(hook -> hook.builtIn().table() == table);
    }
}
