package io.nodeplane.nftables.kernel;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.NftChain;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Selector;
import io.nodeplane.nftables.rule.Statement;
import java.util.List;

/** One change in a transaction. */
public sealed interface Edit {
    /** Removes the table, if there is one. */
    static List<Edit> removeTable() {
        return List.of(new AddTable(), new DeleteTable());
    }

    record AddTable() implements Edit {}

    record DeleteTable() implements Edit {}

    /** Deletes the rules of every chain. */
    record FlushRules() implements Edit {}

    record AddSet(NftSet set) implements Edit {}

    record DeleteSet(String name) implements Edit {}

    /** Without its rules. */
    record AddChain(NftChain chain) implements Edit {}

    record DeleteChain(String name) implements Edit {}

    record AddRule(String chain, Statement rule) implements Edit {}

    record AddElements(NftSet set, List<Element> elements) implements Edit {}

    /** The kernel refuses the whole transaction if one of them is absent. */
    record DeleteElements(NftSet set, List<Element> elements) implements Edit {}

    /** The change as commands for {@code nft -f}, a line each. */
    default List<String> commands(IpFamily family) {
        String table = Selector.keyword(family) + " " + ProxyTable.NAME;
        return switch (this) {
            case AddTable() -> List.of("add table " + table);
            case DeleteTable() -> List.of("delete table " + table);
            case FlushRules() -> List.of("flush table " + table);
            case AddSet(NftSet set) ->
                List.of("add %s %s %s { %s }"
                        .formatted(set.isMap() ? "map" : "set", table, set.name(), set.definition()));
            case DeleteSet(String name) -> List.of("delete set " + table + " " + name);
            case AddChain(NftChain chain) ->
                List.of("add chain " + table + " " + chain.name()
                        + chain.hook().map(hook -> " { " + hook + " }").orElse(""));
            case DeleteChain(String name) -> List.of("delete chain " + table + " " + name);
            case AddRule(String chain, Statement rule) -> List.of("add rule " + table + " " + chain + " " + rule);
            case AddElements(NftSet set, List<Element> elements) ->
                elements.stream()
                        .map(element -> "add element " + table + " " + set.name() + " { " + element + " }")
                        .toList();
            case DeleteElements(NftSet set, List<Element> elements) ->
                elements.stream()
                        .map(element -> "delete element " + table + " " + set.name() + " { " + element.key() + " }")
                        .toList();
        };
    }
}
