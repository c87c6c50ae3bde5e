package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Table;
import java.util.List;

/** What an adopting commit must change in the chains that we share with other programs. */
record HookEdits(List<HookOrder.Insertion> missing, List<Hook> stale) {
    static final HookEdits NONE = new HookEdits(List.of(), List.of());

    static HookEdits between(TableSnapshot snapshot, Transaction wanted, HookOrder order) {
        List<Hook> present = snapshot.sharedRules(wanted.hooks);
        List<Hook> missing =
                wanted.hooks.stream().filter(hook -> !present.contains(hook)).toList();
        List<Hook> stale = present.stream()
                .filter(ProxyChains::owns)
                .filter(hook -> !wanted.hooks.contains(hook) && !wanted.kept.contains(hook.target()))
                .toList();
        return new HookEdits(order.place(missing, present), stale);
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
