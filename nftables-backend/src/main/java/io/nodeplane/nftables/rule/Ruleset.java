package io.nodeplane.nftables.rule;

import java.util.List;

/** A table without its elements. */
public record Ruleset(List<NftSet> sets, List<NftChain> chains) {
    public static final Ruleset EMPTY = new Ruleset(List.of(), List.of());
}
