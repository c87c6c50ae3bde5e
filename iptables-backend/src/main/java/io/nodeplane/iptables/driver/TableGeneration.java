package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.ChainId;
import java.io.IOException;
import java.util.Collection;

/**
 * A number that changes when another program edits the chains that hold our hooks, or flushes or rewrites our nat
 * chains. Our own updates leave it alone. It comes straight from the kernel, and takes no process and no lock.
 */
@FunctionalInterface
public interface TableGeneration {
    /** Returns the current generation. The counts are of our own chains in the nat table, and of their rules. */
    long take(Collection<ChainId> builtIn, int natChains, int natRules) throws IOException;
}
