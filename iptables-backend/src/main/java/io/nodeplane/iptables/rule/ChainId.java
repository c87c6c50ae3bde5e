package io.nodeplane.iptables.rule;

import java.util.List;

public record ChainId(Table table, String name) {
    public static ChainId nat(String name) {
        return new ChainId(Table.NAT, name);
    }

    public static ChainId filter(String name) {
        return new ChainId(Table.FILTER, name);
    }

    public Target jump() {
        return Target.jump(name);
    }

    public Chain with(Rule... rules) {
        return with(List.of(rules));
    }

    public Chain with(List<Rule> rules) {
        return new Chain(this, rules);
    }
}
