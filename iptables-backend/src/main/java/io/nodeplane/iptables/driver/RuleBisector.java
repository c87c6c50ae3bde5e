package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.sync.PlanRejection;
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

/**
 * Finds the owners whose rules the kernel refuses or takes too long to load, by writing them into chains that nothing
 * jumps to.
 */
final class RuleBisector<K> {
    private static final String CHAIN = "KUBE-SVC-TRIAL";

    /** A restore is too slow once it has taken this long, plus {@link #SLOWDOWN} times as long as one of a single rule. */
    private static final Duration LEAST_DEADLINE = Duration.ofSeconds(2);

    private static final int SLOWDOWN = 4;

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
    private @Nullable Duration deadline;
    private final Set<ChainId> written = new HashSet<>();
    private final Map<K, PlanRejection> refused = new HashMap<>();
    private @Nullable List<Extension> missing;

    RuleBisector(Iptables tools, Duration budget, Function<K, List<Chain>> chainsOf) {
        this.budget = budget;
        this.tools = tools;
        this.script = new RestoreScript(tools, this::restore);
        this.chainsOf = chainsOf;
    }

    Map<K, PlanRejection> findRefused(Collection<K> owners) throws IOException {

        if (owners.isEmpty()) {
            return refused;
        }
        // If the tools refuse everything or hang, no one Service is the cause, so the caller gets that failure.
        long start = System.nanoTime();
        write(List.of(ChainId.nat(CHAIN).with(Rule.of(Target.RETURN))));
        deadline = LEAST_DEADLINE.plusNanos(SLOWDOWN * (System.nanoTime() - start));

        List<K> shuffled = new ArrayList<>(owners);
        Collections.shuffle(shuffled); // So that the budget does not run out at the same place each time.
        int batch = Math.min(shuffled.size(), tools.flavor().chainsPerRestore);
        for (int from = 0; from < shuffled.size(); from += batch) {
            bisect(shuffled.subList(from, Math.min(shuffled.size(), from + batch)), from == 0);
        }
        deadline = null;
        script.reset();
        script.delete(List.copyOf(written));
        script.run();
        return refused;
    }

    /** The first group is split even past the budget, or one bisect after another could end without progress. */
    private void bisect(List<K> group, boolean isFirst) throws IOException {
        long start = System.nanoTime();
        List<Chain> chains =
                group.stream().flatMap(owner -> chainsOf.apply(owner).stream()).toList();
        Optional<PlanRejection> refusal = group.size() == 1 ? attemptTwice(chains) : attempt(chains);
        if (refusal.isEmpty()) {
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
                    new PlanRejection.Certain(
                            "they need the module " + extension.module(tools.family()) + "; load it on the host")));
            rest.removeIf(refused::containsKey);
        }
        if (rest.size() < group.size()) {
            bisect(rest, isFirst);
        } else if (group.size() == 1) {
            refused.put(group.getFirst(), refusal.get());
        } else if (budget.isNegative() && !isFirst) {
            group.forEach(owner -> refused.put(owner, new PlanRejection.Undecided()));
        } else {
            bisect(group.subList(0, group.size() / 2), false);
            bisect(group.subList(group.size() / 2, group.size()), false);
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
            for (Probe probe : all) {
                attemptTwice(List.of(probe.chain()))
                        .filter(PlanRejection.Certain.class::isInstance)
                        .ifPresent(_ -> found.add(probe.extension()));
            }
        }
        missing = found;
        return found;
    }

    /** A flush at the wrong moment, or a lack of memory, looks like a refusal too. */
    private Optional<PlanRejection> attemptTwice(List<Chain> chains) throws IOException {
        Optional<PlanRejection> first = attempt(chains);
        return first.orElse(null) instanceof PlanRejection.Certain ? attempt(chains) : first;
    }

    private Optional<PlanRejection> attempt(List<Chain> chains) throws IOException {
        try {
            write(chains);
            return Optional.empty();
        } catch (RefusedException e) {
            return Optional.of(new PlanRejection.Certain(e.reason()));
        } catch (TimedOutException e) {
            // Leave the elapsed time out, so that the reason is the same at each retry.
            return Optional.of(
                    new PlanRejection.TooSlow(Iptables.programFor(tools.family()) + "-restore hangs on them"));
        }
    }

    private void restore(byte[] input, int length) throws IOException {
        if (deadline == null) {
            tools.restore(input, length);
        } else {
            tools.restore(input, length, deadline.plus(Command.timeToTakeIn(length)));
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
            // Each part replaces the previous one, so no restore is larger than in a real sync.
            int part = Math.min(rules.size(), tools.flavor().rulesPerRestore);
            for (int from = 0; from < rules.size(); from += part) {
                Chain trial = new ChainId(table, CHAIN).with(rules.subList(from, Math.min(rules.size(), from + part)));
                written.add(trial.id());
                script.write(List.of(trial));
            }
        }
        script.run();
    }
}
