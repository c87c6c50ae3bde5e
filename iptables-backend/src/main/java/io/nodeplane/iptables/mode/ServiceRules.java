package io.nodeplane.iptables.mode;

import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.Route;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Everything that one Service adds to the tables: chains of its own, and rules in the dispatch trees. */
record ServiceRules(List<Chain> chains, List<Dispatch> dispatches) {
    record Dispatch(Dispatcher dispatcher, Claim frontend, List<Rule> rules) {}

    /** Renders a plan. With {@code counted}, node ports count their loopback clients. */
    static ServiceRules of(ServicePlan plan, NodePolicy policy, boolean counted) {
        return of(plan, policy, counted, WrittenLeaves.none());
    }

    /** The same without the leaves that are written already. */
    static ServiceRules of(ServicePlan plan, NodePolicy policy, boolean counted, WrittenLeaves leaves) {
        List<Chain> chains = new ArrayList<>();
        List<Dispatch> dispatches = new ArrayList<>();
        for (PortPlan port : plan.ports()) {
            PortChains portChains = new PortChains(port, policy, leaves);
            for (Frontend frontend : port.frontends()) {
                Optional<ChainId> entry = portChains.entryFor(frontend);
                if (entry.isPresent()) {
                    dispatches.add(translate(port, frontend, entry.get(), counted && policy.localhostNodePorts()));
                    refuseOtherSources(port, frontend).ifPresent(dispatches::add);
                }
                refuseUnserved(port, frontend, policy.family()).ifPresent(dispatches::add);
            }
            chains.addAll(portChains.chains());
        }
        plan.healthCheck().ifPresent(check -> {
            Claim port = new Claim(Protocol.TCP, new IpPort(IpAddress.wildcard(policy.family()), check.port()));
            dispatches.add(new Dispatch(
                    Dispatcher.ADMIT_HEALTH_CHECK,
                    port,
                    List.of(rule(port, plan.name() + " health check node port", Target.ACCEPT))));
        });
        return new ServiceRules(chains, List.copyOf(dispatches));
    }

    /** The chains, and each dispatch rule as if it stood in the root of its tree. */
    List<Chain> everything() {
        return Stream.concat(
                        chains.stream(),
                        dispatches.stream()
                                .map(dispatch -> dispatch.dispatcher().root().with(dispatch.rules())))
                .toList();
    }

    private static Dispatch translate(PortPlan port, Frontend frontend, ChainId entry, boolean countLoopback) {
        Claim claim = new Claim(port.protocol(), frontend.at());
        String comment = port.name()
                + switch (frontend) {
                    case Frontend.ClusterIp _ -> " cluster IP";
                    case Frontend.ExternalIp _ -> " external IP";
                    case Frontend.LoadBalancerIp _ -> " loadbalancer IP";
                    case Frontend.NodePort _ -> "";
                };
        Rule rule = rule(claim, comment, entry.jump());
        if (!(frontend instanceof Frontend.NodePort)) {
            return new Dispatch(Dispatcher.TRANSLATE_ADDRESS, claim, List.of(rule));
        }
        if (!countLoopback) {
            return new Dispatch(Dispatcher.TRANSLATE_NODE_PORT, claim, List.of(rule));
        }
        // The counter comes last, so that it sees only packets for this port.
        List<Match> fromLoopback = matches(claim, comment, Match.destination(IpFamily.IPV4.loopback()));
        fromLoopback.add(Match.count(PacketCounters.LOCALHOST_NODE_PORTS));
        return new Dispatch(Dispatcher.TRANSLATE_NODE_PORT, claim, List.of(Rule.of(entry.jump(), fromLoopback), rule));
    }

    private static Optional<Dispatch> refuseOtherSources(PortPlan port, Frontend frontend) {
        if (!(frontend instanceof Frontend.LoadBalancerIp(IpPort at, SourceRanges.Only _))) {
            return Optional.empty();
        }
        Claim claim = new Claim(port.protocol(), at);
        return Optional.of(new Dispatch(
                Dispatcher.REFUSE_SOURCE,
                claim,
                List.of(rule(claim, port.name() + " source not allowed", Target.DROP))));
    }

    /** The filter table sees a frontend's address only on packets that the nat table did not translate. */
    private static Optional<Dispatch> refuseUnserved(PortPlan port, Frontend frontend, IpFamily family) {
        Claim claim = new Claim(port.protocol(), frontend.at());
        Match[] where = frontend instanceof Frontend.NodePort ? new Match[] {Match.localDestination()} : new Match[0];
        Optional<Rule> refusal = switch (port.routeOf(frontend)) {
            case Route.Balance _ -> Optional.empty();
            case Route.Reject() ->
                Optional.of(rule(claim, port.name() + " has no endpoints", Target.reject(family), where));
            case Route.Drop() -> Optional.of(rule(claim, port.name() + " has no local endpoints", Target.DROP, where));
        };
        Dispatcher dispatcher = frontend.isExternal() ? Dispatcher.REFUSE_EXTERNAL : Dispatcher.REFUSE_CLUSTER_IP;
        return refusal.map(rule -> new Dispatch(dispatcher, claim, List.of(rule)));
    }

    private static Rule rule(Claim frontend, String comment, Target target, Match... more) {
        return Rule.of(target, matches(frontend, comment, more));
    }

    private static List<Match> matches(Claim frontend, String comment, Match... more) {
        List<Match> matches = new ArrayList<>();
        if (!frontend.isNodePort()) {
            matches.add(Match.destination(Cidr.of(frontend.at().address())));
        }
        matches.add(Match.protocol(frontend.protocol()));
        matches.add(Match.comment(comment));
        matches.addAll(List.of(more));
        matches.add(Match.port(frontend.protocol(), frontend.at().port()));
        return matches;
    }
}
