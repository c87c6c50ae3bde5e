package io.nodeplane.iptables.rule;

import java.util.List;

public record Chain(ChainId id, List<Rule> rules) {}
