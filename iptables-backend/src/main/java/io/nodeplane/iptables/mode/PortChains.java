package io.nodeplane.iptables.mode;

import io.nodeplane.core.cluster.Sources;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.plan.Destination;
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

/** The nat chains of one Service port. */
final class PortChains {
    private final PortPlan port;
    private final ChainNames names;
    private final NodePolicy policy;
    private final Map<ChainId, Chain> chains = new LinkedHashMap<>();

    PortChains(PortPlan port, NodePolicy policy) {
        this.port = port;
        this.names = new ChainNames(port.name());
        this.policy = policy;
    }

    /** The chain that translates a frontend, unless no client can be served. Builds it and all that it jumps to. */
    Optional<ChainId> entryFor(Frontend frontend) {
        if (!frontend.isExternal()) {
            return balancer(port.internalPolicy());
        }
        Optional<ChainId> external = balancer(TrafficPolicy.CLUSTER).map(this::external);
        if (frontend instanceof Frontend.LoadBalancerIp balancer
                && balancer.sources() instanceof Sources.Only(List<Cidr> ranges)) {
            // Any other source stays untranslated, and the filter table drops it.
            return external.map(next -> once(
                    names.firewall(),
                    () -> ranges.stream()
                            .map(range -> Rule.of(next.jump(), Match.source(range)))
                            .toList()));
        }
        return external;
    }

    /** The chains that {@link #entryFor} has built. */
    Collection<Chain> chains() {
        return chains.values();
    }

    private ChainId external(ChainId cluster) {
        return once(names.external(), () -> {
            if (port.externalPolicy() == TrafficPolicy.CLUSTER) {
                return List.of(Rule.of(Masquerade.MARK), Rule.of(cluster.jump()));
            }
            // Pods and the node are treated as if they had gone out to the load balancer and come back to a good node.
            List<Rule> rules = new ArrayList<>();
            Masquerade.fromPod(policy).ifPresent(fromPod -> rules.add(Rule.of(cluster.jump(), fromPod)));
            rules.add(Rule.of(Masquerade.MARK, Match.localSource()));
            rules.add(Rule.of(cluster.jump(), Match.localSource()));
            balancer(TrafficPolicy.LOCAL).ifPresent(local -> rules.add(Rule.of(local.jump())));
            return rules;
        });
    }

    private Optional<ChainId> balancer(TrafficPolicy scope) {
        if (!(port.route(scope) instanceof Route.Balance(List<Destination> destinations))) {
            return Optional.empty();
        }
        return Optional.of(once(names.balancer(scope), () -> {
            List<Rule> rules = new ArrayList<>();
            if (scope == port.internalPolicy()) {
                clusterIpMasquerade().ifPresent(rules::add);
            }
            if (port.affinitySeconds() > 0) {
                destinations.forEach(destination -> rules.add(returningClient(destination)));
            }
            long remaining =
                    destinations.stream().mapToLong(Destination::weight).sum();
            for (Destination destination : destinations) {
                boolean last = destination.weight() == remaining;
                rules.add(send(destination, last ? List.of() : List.of(Match.chance(destination.weight(), remaining))));
                remaining -= destination.weight();
            }
            return rules;
        }));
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
    private Rule send(Destination destination, List<Match> when) {
        return destination.mayHairpin() || port.affinitySeconds() > 0
                ? Rule.of(endpoint(destination).jump(), when)
                : dnat(destination, when);
    }

    private ChainId endpoint(Destination destination) {
        ChainId chain = names.endpoint(destination.at());
        return once(
                chain,
                () -> List.of(
                        Rule.of(
                                Masquerade.MARK,
                                Match.source(Cidr.of(destination.at().address()))),
                        dnat(
                                destination,
                                port.affinitySeconds() > 0
                                        ? List.of(Match.remember(chain.name(), policy.family()))
                                        : List.of())));
    }

    private Rule dnat(Destination destination, List<Match> when) {
        List<Match> matches = new ArrayList<>(when);
        matches.add(Match.protocol(port.protocol()));
        return Rule.of(Target.dnat(destination.at()), matches);
    }

    private ChainId once(ChainId chain, Supplier<List<Rule>> rules) {
        if (!chains.containsKey(chain)) {
            chains.put(chain, chain.with(rules.get()));
        }
        return chain;
    }
}
