package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.sync.Refusal;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import io.nodeplane.iptables.rule.Target;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds the owners whose rules the kernel refuses, by writing them into chains that nothing jumps to. */
final class Trial<K> {
    private static final String CHAIN = "KUBE-SVC-TRIAL";

    /** A missing module refuses hundreds of Services at once, and one rule that needs it finds them all. */
    private record Probe(Extension extension, Table table, Rule rule) {
        Chain chain() {
            return new ChainId(table, CHAIN).with(rule);
        }
    }

    private final Iptables tools;
    private final RestoreScript script;
    private final Function<K, List<Chain>> chainsOf;
    private Duration budget;
    private final Set<ChainId> written = new HashSet<>();
    private final Map<K, Refusal> refused = new HashMap<>();
    private @Nullable List<Extension> missing;

    Trial(Iptables tools, Duration budget, Function<K, List<Chain>> chainsOf) {
        this.budget = budget;
        this.tools = tools;
        this.script = new RestoreScript(tools);
        this.chainsOf = chainsOf;
    }

    Map<K, Refusal> findRefused(Collection<K> owners) throws IOException {

        List<K> shuffled = new ArrayList<>(owners);
        Collections.shuffle(shuffled); // So that the budget does not run out at the same place each time.
        int batch = Math.min(shuffled.size(), tools.flavor().chainsPerRestore);
        for (int from = 0; from < shuffled.size(); from += batch) {
            sift(shuffled.subList(from, Math.min(shuffled.size(), from + batch)));
        }
        script.reset();
        script.delete(List.copyOf(written));
        script.run();
        return refused;
    }

    private void sift(List<K> group) throws IOException {
        long start = System.nanoTime();
        List<Chain> chains =
                group.stream().flatMap(owner -> chainsOf.apply(owner).stream()).toList();
        Optional<String> reason = group.size() == 1 ? attemptTwice(chains) : attempt(chains);
        if (reason.isEmpty()) {
            return;
        }
        budget = budget.minusNanos(System.nanoTime() - start);
        List<K> rest = new ArrayList<>(group);
        for (Extension extension : missingExtensions()) {
            List<K> users = rest.stream()
                    .filter(owner -> chainsOf.apply(owner).stream()
                            .flatMap(chain -> chain.rules().stream())
                            .anyMatch(extension::isUsedBy))
                    .toList();
            users.forEach(owner -> refused.put(
                    owner,
                    new Refusal.Certain(
                            "they need the module " + extension.module(tools.family()) + "; load it on the host")));
            rest.removeIf(refused::containsKey);
        }
        if (rest.size() < group.size()) {
            sift(rest);
        } else if (group.size() == 1) {
            refused.put(group.getFirst(), new Refusal.Certain(reason.get()));
        } else if (budget.isNegative()) {
            group.forEach(owner -> refused.put(owner, new Refusal.Undecided()));
        } else {
            sift(group.subList(0, group.size() / 2));
            sift(group.subList(group.size() / 2, group.size()));
        }
    }

    private List<Extension> missingExtensions() throws IOException {
        if (missing != null) {
            return missing;
        }
        IpFamily family = tools.family();
        List<Probe> all = List.of(
                new Probe(Extension.RECENT, Table.NAT, Rule.of(Target.RETURN, Match.remember(CHAIN, family))),
                new Probe(Extension.STATISTIC, Table.NAT, Rule.of(Target.RETURN, Match.chance(1, 2))),
                new Probe(
                        Extension.SCTP,
                        Table.NAT,
                        Rule.of(Target.RETURN, Match.protocol(Protocol.SCTP), Match.port(Protocol.SCTP, 1))),
                new Probe(Extension.REJECT, Table.FILTER, Rule.of(Target.reject(family))));
        List<Extension> found = new ArrayList<>();
        if (attempt(all.stream().map(Probe::chain).toList()).isPresent()) {
            // Tools that refuse everything say nothing about any one Service, and that failure is the caller's.
            write(List.of(ChainId.nat(CHAIN).with(Rule.of(Target.RETURN))));
            for (Probe probe : all) {
                attemptTwice(List.of(probe.chain())).ifPresent(_ -> found.add(probe.extension()));
            }
        }
        missing = found;
        return found;
    }

    /** A flush at the wrong moment, or a lack of memory, looks like a refusal too. */
    private Optional<String> attemptTwice(List<Chain> chains) throws IOException {
        return attempt(chains).isEmpty() ? Optional.empty() : attempt(chains);
    }

    private Optional<String> attempt(List<Chain> chains) throws IOException {
        try {
            write(chains);
            return Optional.empty();
        } catch (RefusedException e) {
            return Optional.of(e.reason());
        }
    }

    private void write(List<Chain> chains) throws IOException {
        script.reset();
        for (Table table : Table.values()) {
            List<Rule> rules = chains.stream()
                    .filter(chain -> chain.id().table() == table)
                    .flatMap(chain -> chain.rules().stream())
                    .map(rule -> rule.target().startsWith("KUBE-") ? rule.leadingTo(Target.RETURN) : rule)
                    .toList();
            if (!rules.isEmpty()) {
                Chain trial = new ChainId(table, CHAIN).with(rules);
                written.add(trial.id());
                script.write(List.of(trial));
            }
        }
        script.run();
    }
}
