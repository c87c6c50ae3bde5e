package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Our hooks' positions among other programs' rules. A changed position is never drift, but a missing hook is inserted
 * where it was, or next to our other hooks: at the top, it would let packets bypass a network policy.
 */
final class HookOrder {
    /** A hook, and how many rules of its chain stay ahead of it. */
    record Insertion(Hook hook, int after) {}

    private final Map<ChainId, List<Rule>> lastSeen = new HashMap<>();

    /** Takes note of the built-in chains' rules, at a time when none of our hooks is missing. */
    void remember(List<Hook> builtInRules) {
        lastSeen.putAll(byChain(builtInRules));
    }

    /** The insertions must be made in this order, and before any rule is removed. */
    List<Insertion> place(List<Hook> missing, List<Hook> builtInRules) {
        Map<ChainId, List<Rule>> chains = byChain(builtInRules);
        List<Insertion> insertions = new ArrayList<>();
        for (Hook hook : missing) {
            List<Rule> present = chains.computeIfAbsent(hook.builtIn(), _ -> new ArrayList<>());
            int after = positionFor(hook, present);
            present.add(after, hook.rule());
            insertions.add(new Insertion(hook, after));
        }
        return insertions;
    }

    private int positionFor(Hook hook, List<Rule> present) {
        List<Rule> before = lastSeen.getOrDefault(hook.builtIn(), List.of());
        if (!before.contains(hook.rule())) {
            return IntStream.range(0, present.size())
                    .filter(index -> ProxyChains.owns(new Hook(hook.builtIn(), present.get(index))))
                    .findFirst()
                    .orElse(0);
        }
        // Calico puts a hash into each comment, which may differ when its rules come back.
        List<Rule> bare = present.stream().map(Rule::withoutComments).toList();
        return before.subList(0, before.indexOf(hook.rule())).stream()
                .mapToInt(predecessor -> bare.indexOf(predecessor.withoutComments()) + 1)
                .max()
                .orElse(0);
    }

    private static Map<ChainId, List<Rule>> byChain(List<Hook> rules) {
        Map<ChainId, List<Rule>> chains = new HashMap<>();
        rules.forEach(rule ->
                chains.computeIfAbsent(rule.builtIn(), _ -> new ArrayList<>()).add(rule.rule()));
        return chains;
    }
}
