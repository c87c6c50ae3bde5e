package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;

/** Receives what the tools print: the output of {@code iptables-save}, or of {@code -S}. */
@FunctionalInterface
public interface Listing {
    void rule(ChainId chain, Rule rule);

    /** Comes before the chain's rules. */
    default void chain(ChainId chain, boolean builtIn) {}

    /** The nft tools will not print the table, because another program wrote rules that they cannot express. */
    default void unreadable(Table table) {}
}
