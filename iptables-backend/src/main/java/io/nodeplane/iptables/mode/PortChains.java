package io.nodeplane.iptables.mode;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.partitioningBy;

import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Destinations;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.Route;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Target;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The nat chains of one Service port. */
final class PortChains {
    private final PortPlan port;
    private final ChainNames names;
    private final NodePolicy policy;
    private final WrittenLeaves leaves;
    private final boolean podsAreRecognised;
    private final Map<ChainId, Chain> chains = new LinkedHashMap<>();

    PortChains(PortPlan port, NodePolicy policy, WrittenLeaves leaves) {
        this.leaves = leaves;
        this.port = port;
        this.names = new ChainNames(port.name());
        this.policy = policy;
        this.podsAreRecognised = Masquerade.recognisesPods(policy);
    }

    /** The chain that translates a frontend, unless no client can be served. Builds it and all that it jumps to. */
    Optional<ChainId> entryFor(Frontend frontend) {
        Optional<ChainId> inCluster = balancer(port.inClusterPolicyOf(frontend));
        if (!frontend.isExternal()) {
            return inCluster;
        }
        Optional<ChainId> external = inCluster.map(this::external);
        if (frontend instanceof Frontend.LoadBalancerIp balancer
                && balancer.sources() instanceof SourceRanges.Only(List<Cidr> ranges)) {
            // Any other source stays untranslated, and the filter table drops it.
            return external.map(next -> once(
                    names.firewall(),
                    () -> ranges.stream()
                            .map(range -> Rule.of(next.jump(), Match.source(range)))
                            .toList()));
        }
        return external;
    }

    /** The chains that {@link #entryFor} has built, each after those that it jumps to. */
    Collection<Chain> chains() {
        return chains.values();
    }

    private ChainId external(ChainId inCluster) {
        return once(names.external(), () -> {
            if (port.externalPolicy() == TrafficPolicy.CLUSTER) {
                return List.of(Rule.of(Masquerade.MARK), Rule.of(inCluster.jump()));
            }
            // Pods and the node share one jump to the balancer, because older kernels check a chain once for every path
            // to it.
            List<Rule> rules = new ArrayList<>();
            Masquerade.notFromPod(policy).ifPresent(notFromPod -> {
                List<Match> fromOutside = new ArrayList<>(notFromPod);
                fromOutside.add(Match.notLocalSource());
                rules.add(Rule.of(
                        balancer(port.externalPolicy()).map(ChainId::jump).orElse(Target.RETURN), fromOutside));
                rules.add(Rule.of(Masquerade.MARK, notFromPod));
            });
            rules.add(Rule.of(inCluster.jump()));
            return rules;
        });
    }

    private Optional<ChainId> balancer(TrafficPolicy scope) {
        if (!(port.route(scope) instanceof Route.Balance(Destinations destinations))) {
            return Optional.empty();
        }
        return Optional.of(once(names.balancer(scope), () -> {
            List<Rule> rules = new ArrayList<>();
            if (scope == port.internalPolicy()) {
                clusterIpMasquerade().ifPresent(rules::add);
            }
            EndpointTree tree = EndpointTree.of(destinations);
            if (hasAffinity()) {
                rules.addAll(returningClients(tree, scope));
            }
            rules.addAll(newClients(tree, scope));
            return rules;
        }));
    }

    private List<Rule> returningClients(EndpointTree tree, TrafficPolicy scope) {
        if (tree.isLeaf()) {
            return tree.members().stream().map(this::returningClient).toList();
        }
        return tree.branches().stream()
                .map(branch ->
                        Rule.of(group(names.affinity(scope, branch), branch, () -> returningClients(branch, scope))
                                .jump()))
                .toList();
    }

    private List<Rule> newClients(EndpointTree tree, TrafficPolicy scope) {
        WeightedSplit draw = new WeightedSplit(tree.weight());
        List<Rule> rules = new ArrayList<>();
        for (EndpointTree branch : tree.branches()) {
            ChainId chain = group(names.balancer(scope, branch), branch, () -> newClients(branch, scope));
            rules.add(Rule.of(chain.jump(), draw.next(branch.weight())));
        }
        if (tree.isLeaf()) {
            Map<Boolean, List<Destination>> bySource =
                    tree.members().stream().collect(partitioningBy(this::isMasqueradedBySource));
            List<Destination> masqueraded = requireNonNull(bySource.get(true));
            requireNonNull(bySource.get(false)).forEach(member -> rules.add(send(member, draw.next(member.weight()))));
            masqueraded.stream().map(PortChains::masqueradeCallsFrom).distinct().forEach(rules::add);
            masqueraded.forEach(member -> rules.add(send(member, draw.next(member.weight()))));
        }
        return rules;
    }

    /**
     * A remote endpoint's connection is masqueraded if it goes to any remote endpoint of its group, not only to itself.
     * That needs no extra chain, and loses nothing: otherwise the reply would not come back through this node.
     */
    private boolean isMasqueradedBySource(Destination destination) {
        return destination.hairpin() == Destination.Hairpin.FROM_ANOTHER_NODE && podsAreRecognised && !hasAffinity();
    }

    private boolean hasAffinity() {
        return port.affinitySeconds() > 0;
    }

    private static Rule masqueradeCallsFrom(Destination destination) {
        return Rule.of(Masquerade.MARK, Match.source(Cidr.of(destination.at().address())));
    }

    private Optional<Rule> clusterIpMasquerade() {
        return port.frontends().stream()
                .filter(frontend -> !frontend.isExternal())
                .findFirst()
                .map(Frontend::at)
                .flatMap(at -> Masquerade.ofClusterIp(
                        policy,
                        List.of(
                                Match.destination(Cidr.of(at.address())),
                                Match.protocol(port.protocol()),
                                Match.port(port.protocol(), at.port()))));
    }

    private Rule returningClient(Destination destination) {
        ChainId endpoint = endpoint(destination);
        return Rule.of(endpoint.jump(), Match.recentlySeen(endpoint.name(), port.affinitySeconds(), policy.family()));
    }

    /** Chains are what makes large tables slow to load, so an endpoint gets one only if it needs more than a DNAT. */
    private boolean hasOwnChain(Destination destination) {
        return destination.hairpin() == Destination.Hairpin.AS_A_LOCAL_POD || hasAffinity();
    }

    private Rule send(Destination destination, List<Match> when) {
        return hasOwnChain(destination) ? Rule.of(endpoint(destination).jump(), when) : dnat(destination, when);
    }

    private ChainId endpoint(Destination destination) {
        ChainId chain = names.endpoint(destination.at());
        return once(
                chain,
                () -> List.of(
                        masqueradeCallsFrom(destination),
                        dnat(
                                destination,
                                hasAffinity() ? List.of(Match.remember(chain.name(), policy.family())) : List.of())));
    }

    private Rule dnat(Destination destination, List<Match> when) {
        List<Match> matches = new ArrayList<>(when);
        matches.add(Match.protocol(port.protocol()));
        return Rule.of(Target.dnat(destination.at()), matches);
    }

    private ChainId group(ChainId chain, EndpointTree group, Supplier<List<Rule>> rules) {
        boolean render = !group.isLeaf()
                || leaves.note(
                        chain,
                        new WrittenLeaves.Content(group.members(), port.affinitySeconds()),
                        () -> Stream.concat(
                                        Stream.of(chain),
                                        group.members().stream()
                                                .filter(this::hasOwnChain)
                                                .map(member -> names.endpoint(member.at())))
                                .toList());
        return render ? once(chain, rules) : chain;
    }

    private ChainId once(ChainId chain, Supplier<List<Rule>> rules) {
        if (!chains.containsKey(chain)) {
            chains.put(chain, chain.with(rules.get()));
        }
        return chain;
    }

    /** Computes the random match for each rule in a sequence, so that each takes its weight's share of the packets. */
    private static final class WeightedSplit {
        private long remaining;

        WeightedSplit(long totalWeight) {
            this.remaining = totalWeight;
        }

        List<Match> next(long weight) {
            List<Match> chance = weight == remaining ? List.of() : List.of(Match.chance(weight, remaining));
            remaining -= weight;
            return chance;
        }
    }
}
