package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Table;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Chains as they should be, collected for one {@link Driver#commit}. Unchanged chains cost nothing. */
public final class Transaction {
    private final Map<ChainId, Fingerprint> applied;

    final Map<ChainId, Fingerprint> changed = new HashMap<>();
    final List<List<Chain>> nat = new ArrayList<>();
    final List<Chain> filter = new ArrayList<>();
    final List<ChainId> shared = new ArrayList<>();
    final List<Hook> hooks = new ArrayList<>();
    final Set<ChainId> removed = new LinkedHashSet<>();
    final Set<ChainId> kept = new HashSet<>();

    Transaction(Map<ChainId, Fingerprint> applied) {
        this.applied = applied;
    }

    /** Declares a chain. Any chain that it jumps to must exist, or have been declared before it. */
    public void declare(Chain chain) {
        declareTogether(List.of(chain));
    }

    /**
     * Declares nat chains that should change in the same instant, each after those that it jumps to. They are split, in
     * that order, only if they exceed one restore.
     */
    public void declareTogether(List<Chain> chains) {
        List<Chain> natChains = new ArrayList<>();
        for (Chain chain : chains) {
            removed.remove(chain.id());
            Fingerprint wanted = Fingerprint.of(chain.rules());
            if (!wanted.equals(applied.get(chain.id()))) {
                changed.put(chain.id(), wanted);
                (chain.id().table() == Table.NAT ? natChains : filter).add(chain);
            }
        }
        if (!natChains.isEmpty()) {
            nat.add(natChains);
        }
    }

    /** Removes the chain, unless it is declared later in this transaction. */
    public void remove(ChainId chain) {
        if (applied.containsKey(chain)) {
            removed.add(chain);
        }
    }

    /** Leaves a chain of another mode, and the hooks into it, as they are. Only when adopting. */
    public void keep(ChainId chain) {
        removed.remove(chain);
        kept.add(chain);
    }

    /** Makes an adopting transaction one that only adds and changes. */
    public void keepEverything() {
        List.copyOf(removed).forEach(this::keep);
    }

    /** Makes sure that a filter chain which others write too exists and has these rules. Only when adopting. */
    public void share(Chain chain) {
        shared.add(chain.id());
        chain.rules().reversed().forEach(rule -> hook(new Hook(chain.id(), rule)));
    }

    /** Inserts the hook unless it is there. Only when adopting. */
    public void hook(Hook hook) {
        if (!hooks.contains(hook)) {
            hooks.add(hook);
        }
    }

    /** How many chains it would write or delete. */
    public int size() {
        return changed.size() + removed.size();
    }
}
