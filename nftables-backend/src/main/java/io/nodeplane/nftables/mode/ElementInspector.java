package io.nodeplane.nftables.mode;

import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Comparison;
import io.nodeplane.core.sync.RuleInspector;
import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.kernel.ProxyTable;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.FieldType;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Ruleset;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Asks the kernel for each key that a Service has or might have, so the cost does not depend on the other Services. */
record ElementInspector(ProxyTable table, Sets sets, Supplier<Ruleset> ruleset) implements RuleInspector {
    @Override
    public synchronized Comparison compare(NodePolicy policy, ServicePlan plan) throws IOException {
        ServiceElements elements = new ServiceElements(plan, sets);
        Set<Element> wanted = new LinkedHashSet<>();
        elements.own.forEach(wanted::add);
        elements.shared.forEach(wanted::add);
        Set<Element> found = new LinkedHashSet<>();
        for (Element element : wanted) {
            table.find(element.key()).ifPresent(found::add);
        }
        Ruleset written = ruleset.get();
        for (PortPlan port : plan.ports()) {
            for (Frontend frontend : port.frontends()) {
                findOthers(Scope.of(frontend), Scope.keyOf(port.protocol(), frontend), written, elements.own, found);
            }
        }
        List<String> missing = new ArrayList<>(linesOf(wanted.stream().filter(element -> !found.contains(element))));
        if (!wanted.isEmpty()) {
            table.compareWith(written).rewrittenChains().stream()
                    .sorted()
                    .forEach(chain -> missing.add("# the rules of the chain " + chain));
        }
        return new Comparison(
                linesOf(found.stream()), missing, linesOf(found.stream().filter(element -> !wanted.contains(element))));
    }

    /** Looks for the frontend in every set that could hold it, and for slots past its last. */
    private void findOthers(Scope scope, int[] key, Ruleset written, Rows wanted, Set<Element> found)
            throws IOException {
        for (NftSet set : written.sets()) {
            Element frontend = new Element(set, key);
            if (set.key().equals(scope.types(sets.family()))) {
                table.find(frontend).ifPresent(found::add);
            } else if (set.key().equals(scope.types(sets.family(), FieldType.INTEGER))) {
                found.addAll(table.findNumbered(frontend, wanted.lengthOf(frontend)));
            }
        }
    }

    private List<String> linesOf(Stream<Element> elements) {
        return elements.flatMap(element ->
                        new Edit.AddElements(element.set(), List.of(element)).commands(sets.family()).stream())
                .toList();
    }
}
