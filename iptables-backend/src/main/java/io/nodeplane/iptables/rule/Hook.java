package io.nodeplane.iptables.rule;

import java.util.Set;

/** A rule of ours in a built-in chain, which we share with every other program. */
public record Hook(ChainId builtIn, Rule rule) {
    private static final Set<String> BUILT_IN = Set.of("PREROUTING", "INPUT", "FORWARD", "OUTPUT", "POSTROUTING");

    public static boolean isBuiltIn(ChainId chain) {
        return BUILT_IN.contains(chain.name());
    }

    /** A jump with the given comment, which is part of the rule's identity. */
    public static Hook of(String builtIn, ChainId target, String comment) {
        return new Hook(new ChainId(target.table(), builtIn), Rule.of(target.jump(), Match.comment(comment)));
    }

    public ChainId target() {
        return new ChainId(builtIn.table(), rule.target());
    }

    /** A jump that only the first packet of a connection takes. */
    public static Hook forNewConnections(String builtIn, ChainId target, String comment) {
        return new Hook(
                new ChainId(target.table(), builtIn),
                Rule.of(target.jump(), Match.state(Match.State.NEW), Match.comment(comment)));
    }
}
