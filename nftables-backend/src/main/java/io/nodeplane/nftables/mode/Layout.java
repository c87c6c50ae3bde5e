package io.nodeplane.nftables.mode;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.NodePortAddresses;
import io.nodeplane.nftables.rule.NetfilterHook;
import io.nodeplane.nftables.rule.NftChain;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Ruleset;
import io.nodeplane.nftables.rule.Selector;
import io.nodeplane.nftables.rule.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Collects the table's sets, chains and rules. They depend on the node and on the groups in use, and on no Service.
 *
 * <p>The base chains have kube-proxy's names, hooks and priorities. When it takes over it rewrites them, and nothing
 * leads to the rest of ours any more.
 */
final class Layout {
    /** A base chain that both proxies have. */
    static final String NAT_OUTPUT = "nat-output";

    final NodePolicy policy;
    final IpFamily family;
    final Sets sets;

    private final Set<Group> groups;
    private final Map<String, NftSet> usedSets = new LinkedHashMap<>();
    private final List<NftChain> chains = new ArrayList<>();

    private Layout(NodePolicy policy, Sets sets, Set<Group> groups) {
        this.policy = policy;
        this.family = policy.family();
        this.sets = sets;
        this.groups = groups;
    }

    static Ruleset of(NodePolicy policy, Sets sets, Set<Group> groups) {
        return of(policy, sets, groups, layout -> {
            new FilterChains(layout).declare();
            new NatChains(layout).declare();
        });
    }

    static Ruleset of(NodePolicy policy, Sets sets, Set<Group> groups, Consumer<Layout> declarations) {
        Layout layout = new Layout(policy, sets, groups);
        declarations.accept(layout);
        return new Ruleset(List.copyOf(layout.usedSets.values()), List.copyOf(layout.chains));
    }

    /** Makes the set part of the table. */
    NftSet use(NftSet set) {
        usedSets.put(set.name(), set);
        return set;
    }

    Statement in(Selector key, NftSet set) {
        return Statement.in(key, use(set));
    }

    /** Declares a chain, and returns its whole name. */
    String chain(String name, List<Statement> rules) {
        chains.add(NftChain.of(Sets.PREFIX + name, rules));
        return Sets.PREFIX + name;
    }

    void baseChain(String name, NetfilterHook hook, List<Statement> rules) {
        chains.add(new NftChain(name, Optional.of(hook), rules));
    }

    <G extends Group> Stream<G> groups(Class<G> kind) {
        return groups.stream().filter(kind::isInstance).map(kind::cast);
    }

    /** The rules that do this for a packet to an address where node ports answer. */
    List<Statement> atNodePorts(Statement action) {
        Selector destination = Selector.destination(family);
        return switch (policy.nodePortAddresses()) {
            case NodePortAddresses.All() ->
                List.of(Statement.toThisNode(family)
                        .then(Statement.notIn(destination, family.loopback()))
                        .then(action));
            case NodePortAddresses.Only(List<IpAddress> addresses) ->
                addresses.stream()
                        .filter(policy::servesNodePortsOn)
                        .map(address ->
                                Statement.in(destination, Cidr.of(address)).then(action))
                        .toList();
        };
    }
}
