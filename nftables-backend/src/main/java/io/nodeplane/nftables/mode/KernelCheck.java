package io.nodeplane.nftables.mode;

import static java.util.stream.Collectors.toCollection;

import io.nodeplane.core.mode.Check;
import io.nodeplane.core.plan.LocalTraffic;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.NodePortAddresses;
import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.kernel.ProxyTable;
import io.nodeplane.nftables.kernel.TableDiff;
import io.nodeplane.nftables.rule.Expression;
import io.nodeplane.nftables.rule.NftChain;
import io.nodeplane.nftables.rule.Ruleset;
import io.nodeplane.nftables.rule.Statement;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Learns what the kernel lacks by having it check a table, as its version says little where features are backported. */
record KernelCheck(ProxyTable table, Sets sets) {
    private static final String NEWER_KERNEL = "use Linux 5.13 or newer, or another mode";

    /** What only some Services need, with the groups whose rules need it. */
    private static final Map<String, Group> OPTIONAL = new TreeMap<>(Map.of(
            "session affinity", new Group.Timeout(new Balancer(Scope.ADDRESS, false, true), 1),
            "the mh or sh scheduler", new Group.Pool(new Balancer(Scope.ADDRESS, false, false), Scheduler.MH, 2)));

    record MissingFeature(String cause, String fix) {
        @Override
        public String toString() {
            return cause + "; " + fix;
        }
    }

    /** Why the mode cannot run at all, if it cannot. */
    Optional<MissingFeature> essentials() {
        return lackFor(Set.of());
    }

    void reportOptional(Check check) {
        OPTIONAL.forEach((feature, group) -> lackFor(Set.of(group))
                .ifPresent(lack ->
                        check.warning(lack.cause() + ", so Services with " + feature + " are set aside", lack.fix())));
    }

    /** The kernel's error names no module, so this searches for the first edit that it refuses. */
    private Optional<MissingFeature> lackFor(Set<Group> groups) {
        NodePolicy policy = new NodePolicy(
                sets.family(),
                new LocalTraffic.Unknown(),
                false,
                1,
                new NodePortAddresses.All(),
                false,
                List.of(),
                false);
        Ruleset ruleset = Layout.of(policy, sets, groups);
        List<Edit> edits = new Batch().edits(TableDiff.absent(ruleset), ruleset);
        Optional<String> refusal = table.refusalOf(edits);
        if (refusal.isEmpty()) {
            return Optional.empty();
        }
        int accepted = 0;
        for (int refused = edits.size(); refused - accepted > 1; ) {
            int middle = (accepted + refused) / 2;
            if (table.refusalOf(edits.subList(0, middle)).isPresent()) {
                refused = middle;
            } else {
                accepted = middle;
            }
        }
        Set<String> modules = modulesOf(edits.subList(accepted, accepted + 1));
        modules.removeAll(modulesOf(edits.subList(0, accepted)));
        return Optional.of(
                modules.isEmpty()
                        ? new MissingFeature("the kernel's nftables is too old: " + refusal.get(), NEWER_KERNEL)
                        : new MissingFeature(
                                "the kernel lacks the module " + String.join(" or ", modules),
                                Check.load("-a " + String.join(" ", modules))));
    }

    private static Set<String> modulesOf(List<Edit> edits) {
        return edits.stream()
                .flatMap(edit -> switch (edit) {
                    case Edit.AddRule(String _, Statement rule) ->
                        rule.expressions().stream().map(Expression::module);
                    case Edit.AddChain(NftChain chain) ->
                        chain.hook().filter(hook -> hook.type().equals("nat")).map(_ -> "nft_chain_nat").stream();
                    default -> Stream.of("nf_tables");
                })
                .collect(toCollection(TreeSet::new));
    }
}
