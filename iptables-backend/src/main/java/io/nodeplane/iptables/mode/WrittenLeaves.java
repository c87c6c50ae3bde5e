package io.nodeplane.iptables.mode;

import io.nodeplane.core.plan.Destinations;
import io.nodeplane.iptables.rule.ChainId;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** The leaves of one Service's {@link EndpointTree}s, as last written. A change renders only those that differ. */
final class WrittenLeaves {
    /** All that a leaf's rules depend on, besides its name and the node's policy. */
    record Content(Destinations members, int affinitySeconds) {}

    /** @param chains its own, and those of its endpoints */
    record Leaf(Content content, List<ChainId> chains) {}

    private final Map<ChainId, Leaf> before;
    private final Map<ChainId, Leaf> now = new HashMap<>();
    private final Set<ChainId> unchanged = new HashSet<>();

    WrittenLeaves(Map<ChainId, Leaf> before) {
        this.before = before;
    }

    static WrittenLeaves none() {
        return new WrittenLeaves(Map.of());
    }

    /** Notes a leaf of the new plan, and says whether it must be rendered. */
    boolean note(ChainId leaf, Content content, Supplier<List<ChainId>> chains) {
        Leaf written = before.get(leaf);
        if (written == null || !written.content().equals(content)) {
            now.put(leaf, new Leaf(content, chains.get()));
            return true;
        }
        now.put(leaf, written);
        unchanged.addAll(written.chains());
        return false;
    }

    /** The chains that the new plan needs, and that were not rendered. */
    Set<ChainId> unchanged() {
        return unchanged;
    }

    /** For the next plan. */
    Map<ChainId, Leaf> noted() {
        return Map.copyOf(now);
    }
}
