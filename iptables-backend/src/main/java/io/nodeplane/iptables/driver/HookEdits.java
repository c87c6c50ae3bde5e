package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What an adopting commit must change in the built-in chains. */
record HookEdits(List<HookOrder.Insertion> missing, List<Hook> stale) {
    static final HookEdits NONE = new HookEdits(List.of(), List.of());

    /** In a table that the snapshot cannot show, the tools are asked after each hook. */
    static HookEdits between(Snapshot snapshot, Transaction wanted, HookOrder order, Iptables tools)
            throws IOException {
        List<Hook> missing = new ArrayList<>();
        for (Hook hook : wanted.hooks) {
            boolean present = snapshot.unreadable.contains(hook.builtIn().table())
                    ? tools.contains(hook)
                    : snapshot.hooks.contains(hook);
            if (!present) {
                missing.add(hook);
            }
        }
        return new HookEdits(
                order.place(missing, snapshot.hooks),
                snapshot.hooks.stream()
                        .filter(hook -> ProxyChains.owns(hook)
                                && !wanted.hooks.contains(hook)
                                && !wanted.kept.contains(hook.target()))
                        .toList());
    }

    Stream<HookOrder.Insertion> missingIn(Table table) {
        return missing.stream().filter(insertion -> insertion.hook().builtIn().table() == table);
    }

    Stream<Hook> staleIn(Table table) {
        return stale.stream().filter(hook -> hook.builtIn().table() == table);
    }
}
