package io.nodeplane.nftables.mode;

import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.kernel.TableDiff;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.Ruleset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Collects the elements that come and go, and puts a transaction's edits in an order that the kernel accepts. */
final class Batch {
    private final Set<Element> added = new LinkedHashSet<>();
    private final Set<Element> deleted = new LinkedHashSet<>();
    private final List<Element> ofNewSets = new ArrayList<>();

    /** Adds the element with 1, and deletes it with -1. One that only passes from a Service to another needs no edit. */
    void count(Element element, int sign) {
        if (!(sign > 0 ? deleted : added).remove(element)) {
            (sign > 0 ? added : deleted).add(element);
        }
    }

    /** Adds an element to a set that is new. That is cheaper, as nothing can cancel it. */
    void fill(Element element) {
        ofNewSets.add(element);
    }

    int filled() {
        return ofNewSets.size();
    }

    void forEach(Consumer<Element> each) {
        added.forEach(each);
        deleted.forEach(each);
    }

    /** For a table whose sets, chains and rules stay as they are. */
    List<Edit> edits() {
        List<Edit> edits = new ArrayList<>();
        bySet(deleted.stream())
                .forEach(elements ->
                        edits.add(new Edit.DeleteElements(elements.getFirst().set(), elements)));
        bySet(Stream.concat(added.stream(), ofNewSets.stream()))
                .forEach(elements ->
                        edits.add(new Edit.AddElements(elements.getFirst().set(), elements)));
        return edits;
    }

    /** Makes the table afresh, whether or not there is one. */
    List<Edit> replaceTable(Ruleset wanted) {
        List<Edit> edits = new ArrayList<>(Edit.removeTable());
        edits.addAll(edits(TableDiff.absent(wanted), wanted));
        return edits;
    }

    /** There are few rules, so if any must change all are written again. The kernel switches them at one instant. */
    List<Edit> edits(TableDiff found, Ruleset wanted) {
        deleted.removeIf(element -> !found.intactSets().contains(element.set().name()));
        List<Edit> edits = new ArrayList<>();
        if (!found.matches(wanted)) {
            edits.add(found.presence() == TableDiff.Presence.ABSENT ? new Edit.AddTable() : new Edit.FlushRules());
            found.otherSets().forEach(name -> edits.add(new Edit.DeleteSet(name)));
            found.otherChains().forEach(name -> edits.add(new Edit.DeleteChain(name)));
            wanted.sets().stream()
                    .filter(set -> !found.intactSets().contains(set.name()))
                    .forEach(set -> edits.add(new Edit.AddSet(set)));
            wanted.chains().stream()
                    .filter(chain -> !found.intactChains().contains(chain.name()))
                    .forEach(chain -> edits.add(new Edit.AddChain(chain)));
            wanted.chains()
                    .forEach(chain -> chain.rules().forEach(rule -> edits.add(new Edit.AddRule(chain.name(), rule))));
        }
        edits.addAll(edits());
        return edits;
    }

    private static Collection<List<Element>> bySet(Stream<Element> elements) {
        Map<String, List<Element>> bySet = new LinkedHashMap<>();
        elements.forEach(element -> bySet.computeIfAbsent(element.set().name(), _ -> new ArrayList<>())
                .add(element));
        return bySet.values();
    }
}
