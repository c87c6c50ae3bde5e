package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Table;
import java.util.List;

/** What an adopting commit must change in the chains that we share with other programs. */
record HookEdits(List<HookOrder.Insertion> missing, List<Hook> stale) {
    static final HookEdits NONE = new HookEdits(List.of(), List.of());

    static HookEdits between(TableSnapshot snapshot, Transaction wanted, HookOrder order) {
        List<Hook> present = snapshot.sharedRules(wanted.hooks);
        return new HookEdits(
                order.place(
                        wanted.hooks.stream()
                                .filter(hook -> !present.contains(hook))
                                .toList(),
                        present),
                present.stream()
                        .filter(hook -> ProxyChains.owns(hook)
                                && !wanted.hooks.contains(hook)
                                && !wanted.kept.contains(hook.target()))
                        .toList());
    }

    List<HookOrder.Insertion> missingIn(Table table) {
        return missing.stream()
                .filter(insertion -> insertion.hook().builtIn().table() == table)
                .toList();
    }

    List<Hook> staleIn(Table table) {
        return stale.stream().filter(hook -> hook.builtIn().table() == table).toList();
    }
}
