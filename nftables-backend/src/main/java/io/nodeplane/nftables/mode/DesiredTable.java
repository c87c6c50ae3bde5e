package io.nodeplane.nftables.mode;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Ruleset;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;

/** The elements and groups that the plans ask for. It keeps the plans, and makes their elements anew when they are needed. */
final class DesiredTable {
    private static final int SLOTS_OF_A_LARGE_SERVICE = 1000;

    private final Sets sets;
    private final Map<ObjectName, ServicePlan> plans = new ConcurrentHashMap<>();

    /** Making a large Service's elements takes milliseconds, so the last ones are kept for the next change. */
    private final Map<ObjectName, ServiceElements> large = new HashMap<>();

    // Each with the number of Services that need it.
    private final Map<Element, Integer> shared = new HashMap<>();
    private final Map<Group, Integer> groups = new HashMap<>();

    private final Map<String, Integer> sizes = new HashMap<>();

    DesiredTable(Sets sets) {
        this.sets = sets;
    }

    /** Takes a Service's new plan. Reports each element that goes with -1, and each that comes with 1. */
    void put(ServicePlan plan, ObjIntConsumer<Element> report) {
        ObjIntConsumer<Element> changes = (element, sign) -> {
            count(sizes, element.set().name(), sign);
            report.accept(element, sign);
        };
        ServicePlan old = plan.isNone() ? plans.remove(plan.name()) : plans.put(plan.name(), plan);

        ServiceElements before = requireNonNullElseGet(
                large.remove(plan.name()),
                () -> new ServiceElements(old != null ? old : ServicePlan.none(plan.name()), sets));
        ServiceElements after = new ServiceElements(plan, sets);
        if (after.slots() >= SLOTS_OF_A_LARGE_SERVICE) {
            large.put(plan.name(), after);
        }
        before.own.forEachDifference(after.own, changes);
        before.shared.forEachDifference(after.shared, (element, sign) -> {
            if (count(shared, element, sign) == Math.max(sign, 0)) {
                changes.accept(element, sign);
            }
        });
        after.groups.forEach(group -> count(groups, group, 1));
        before.groups.forEach(group -> count(groups, group, -1));
    }

    /** Like {@link #put}, and removes every other Service. */
    void replaceAll(Collection<ServicePlan> all, ObjIntConsumer<Element> changes) {
        Set<ObjectName> gone = new HashSet<>(plans.keySet());
        for (ServicePlan plan : all) {
            gone.remove(plan.name());
            if (plan.equals(plans.get(plan.name()))) {
                plans.put(plan.name(), plan); // The engine's copy, so that only one is kept.
            } else {
                put(plan, changes);
            }
        }
        gone.forEach(name -> put(ServicePlan.none(name), changes));
    }

    void forEachElement(Consumer<Element> each) {
        plans.values()
                .forEach(plan -> requireNonNullElseGet(large.get(plan.name()), () -> new ServiceElements(plan, sets))
                        .own
                        .forEach(each));
        shared.keySet().forEach(each);
    }

    /** Any thread may go through them. */
    Collection<ServicePlan> plans() {
        return plans.values();
    }

    int sizeOf(NftSet set) {
        return sizes.getOrDefault(set.name(), 0);
    }

    Set<Group> groups() {
        return groups.keySet();
    }

    Ruleset ruleset(NodePolicy policy) {
        return Layout.of(policy, sets, groups());
    }

    private static <K> int count(Map<K, Integer> counts, K key, int sign) {
        return requireNonNullElse(counts.merge(key, sign, (count, more) -> count + more == 0 ? null : count + more), 0);
    }
}
