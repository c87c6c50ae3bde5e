package io.nodeplane.iptables.mode;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.iptables.driver.Transaction;
import io.nodeplane.iptables.mode.ServiceRules.Dispatch;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Tracks each Service's chains and dispatch rules, so that a new plan leads straight to the chains that it changes. */
final class Layout {
    private record Placement(
            List<ChainId> chains, List<Dispatch> dispatches, Map<ChainId, WrittenLeaves.Leaf> leaves) {}

    private static final Placement NOWHERE = new Placement(List.of(), List.of(), Map.of());

    private final NodePolicy policy;
    private final boolean counted;
    private final Map<Dispatcher, DispatchTree> trees = new EnumMap<>(Dispatcher.class);
    private final Map<ObjectName, Placement> placements = new HashMap<>();

    Layout(NodePolicy policy, boolean counted) {
        this.policy = policy;
        this.counted = counted;
        for (Dispatcher dispatcher : Dispatcher.values()) {
            trees.put(
                    dispatcher,
                    new DispatchTree(
                            dispatcher,
                            dispatcher == Dispatcher.TRANSLATE_ADDRESS ? FixedRules.toNodePorts(policy) : List.of()));
        }
    }

    /** Replaces each Service's previous plan with the new one. */
    void place(Collection<ServicePlan> plans, Transaction transaction) {
        List<Dispatch> added = new ArrayList<>();
        for (ServicePlan plan : plans) {
            Placement before = requireNonNullElse(placements.remove(plan.name()), NOWHERE);
            WrittenLeaves leaves = new WrittenLeaves(before.leaves());
            ServiceRules rules = ServiceRules.of(plan, policy, counted, leaves);
            Placement now = new Placement(
                    Stream.concat(rules.chains().stream().map(Chain::id), leaves.unchanged().stream())
                            .toList(),
                    rules.dispatches(),
                    leaves.noted());
            if (!plan.isNone()) {
                placements.put(plan.name(), now);
            }
            before.chains().stream()
                    .filter(chain -> !leaves.unchanged().contains(chain))
                    .forEach(transaction::remove);
            transaction.declareTogether(rules.chains());
            if (!before.dispatches().equals(now.dispatches())) {
                before.dispatches().forEach(gone -> tree(gone).remove(gone.frontend()));
                added.addAll(now.dispatches());
            }
        }
        // Added last, because a frontend may have moved here from a Service that comes later in the batch.
        added.forEach(dispatch -> tree(dispatch).add(dispatch.frontend(), dispatch.rules()));
        trees.values().forEach(tree -> tree.declareIn(transaction));
    }

    private DispatchTree tree(Dispatch dispatch) {
        return requireNonNull(trees.get(dispatch.dispatcher()));
    }
}
