package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Rule;

/** Receives what the tools print: the output of {@code iptables-save}, or of {@code -S}. */
@FunctionalInterface
public interface Listing {
    void rule(ChainId chain, Rule rule);

    /** Called before the chain's rules. */
    default void chain(ChainId chain) {}

    /** Something outside the listing jumps to the chain. */
    default void usedElsewhere(ChainId chain) {}
}
