package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.ChainId;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/** Reads one family's tables, whatever other programs have written there or are writing. Any thread may use it. */
public interface TableReader {
    /**
     * Shows at least a proxy's chains, the built-in ones and {@code KUBE-FIREWALL}. A rule that the tools cannot print
     * comes as an {@linkplain io.nodeplane.iptables.rule.Rule#outline outline}.
     */
    void scan(Listing listing) throws IOException;

    /**
     * Shows at least those of the chains that exist, as {@link #scan} does.
     *
     * @return the chains that the tools did not get to print, whose outlines therefore do not mean that they were edited
     */
    default Set<ChainId> list(List<ChainId> chains, Listing listing) throws IOException {
        scan(listing);
        return Set.of();
    }

    /** What other programs have set up that keeps us from hooking into these built-in chains. */
    default List<Obstacle> obstaclesTo(Collection<ChainId> builtIn) throws IOException {
        return List.of();
    }

    /** Other programs' chains in our tables that have a rule which the tools cannot print. It may stop after a few. */
    default Set<ChainId> unprintable() throws IOException {
        return Set.of();
    }

    record Obstacle(String cause, String fix) {}
}
