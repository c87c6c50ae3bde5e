package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Rule;

/** Receives what the tools print: the output of {@code iptables-save}, or of {@code -S}. */
@FunctionalInterface
public interface Listing {
    void rule(ChainId chain, Rule rule);

    /** Comes before the chain's rules. */
    default void chain(ChainId chain) {}

    /** Something that the listing does not show leads to the chain. */
    default void usedElsewhere(ChainId chain) {}
}
