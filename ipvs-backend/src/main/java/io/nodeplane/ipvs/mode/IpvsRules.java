package io.nodeplane.ipvs.mode;

import static io.nodeplane.iptables.driver.ProxyChains.FILTER_NODE_PORT;
import static io.nodeplane.iptables.driver.ProxyChains.FORWARD;
import static io.nodeplane.iptables.driver.ProxyChains.IPVS_OUT_FILTER;
import static io.nodeplane.iptables.driver.ProxyChains.LOAD_BALANCER;
import static io.nodeplane.iptables.driver.ProxyChains.LOCAL_ADDRESS_GUARD;
import static io.nodeplane.iptables.driver.ProxyChains.NAT_NODE_PORT;
import static io.nodeplane.iptables.driver.ProxyChains.NAT_SERVICES;
import static io.nodeplane.iptables.driver.ProxyChains.PROXY_FIREWALL;
import static io.nodeplane.iptables.driver.ProxyChains.SOURCE_RANGES;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.iptables.driver.ProxyChains;
import io.nodeplane.iptables.driver.Transaction;
import io.nodeplane.iptables.mode.Masquerade;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Match.SetKey;
import io.nodeplane.iptables.rule.Match.State;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** IPVS mode's iptables rules. They use only chains that kube-proxy rewrites, so none of them outlives a swap back. */
final class IpvsRules {
    private static final Match UNDER_WAY = Match.state(State.RELATED, State.ESTABLISHED);
    private static final List<ProxySet> BOUND = List.of(ProxySet.IPVS_IPS, ProxySet.NP_ALIASES);

    private final NodePolicy policy;
    private final Aliases aliases;

    /** A packet that the nat table has sent to an alias. */
    private final List<Match> readdressed;

    /**
     * IPVS takes the node's own packets before the filter table sees them, and the nat table cannot drop. So a packet
     * to be dropped is readdressed here, to an address reserved for discarding, which the filter table can then match.
     */
    private final IpAddress discard;

    IpvsRules(NodePolicy policy, Aliases aliases) {
        this.policy = policy;
        this.aliases = aliases;
        this.readdressed = List.of(Match.destination(Aliases.rangeOf(policy.family())), Match.state(State.DNAT));
        this.discard = IpAddress.parse(policy.family() == IpFamily.IPV4 ? "192.0.0.8" : "100::1");
    }

    /**
     * Declares the rules that must be in place before an address is bound. They also work beside another mode's rules.
     */
    void declareGuards(Transaction transaction) {
        List<Rule> first = new ArrayList<>(each(ProxySet.LOOP_BACK, SetKey.DESTINATION_AND_SOURCE, Target.MASQUERADE));
        // The node calls a bound address from that same address, to which no other node would send the answer.
        first.addAll(each(ProxySet.IPVS_IPS, SetKey.SOURCE_ADDRESS, Target.MASQUERADE));
        transaction.declareTogether(Masquerade.chains(policy, first));
        transaction.declare(inputGuard());
        Masquerade.natHooks().stream()
                .filter(hook -> hook.target().equals(ProxyChains.POSTROUTING))
                .forEach(transaction::hook);
        transaction.hook(Hook.of("INPUT", LOCAL_ADDRESS_GUARD, "kubernetes ipvs access filter"));
    }

    void declareAll(Transaction transaction) {
        Masquerade.natHooks().forEach(transaction::hook);
        transaction.hook(Hook.of("FORWARD", FORWARD, "kubernetes forwarding rules"));
        transaction.hook(Hook.of("INPUT", FILTER_NODE_PORT, "kubernetes health check rules"));
        transaction.hook(Hook.of("INPUT", PROXY_FIREWALL, "kube-proxy firewall rules"));
        transaction.hook(Hook.of("FORWARD", PROXY_FIREWALL, "kube-proxy firewall rules"));
        transaction.hook(Hook.of("OUTPUT", IPVS_OUT_FILTER, "kubernetes ipvs access filter"));
        declareGuards(transaction);

        // If an alias has lost its binding, a drop leaves no conntrack entry, so the client's retry works after the
        // repair.
        transaction.declare(FORWARD.with(
                join(each(ProxySet.NP_ALIASES, SetKey.DESTINATION_ONE, Target.DROP), Masquerade.forwardRules(policy))));
        transaction.declare(healthChecks());
        transaction.declare(SOURCE_RANGES.with(join(
                each(ProxySet.LOAD_BALANCER_SOURCE_CIDR, SetKey.DESTINATION_AND_SOURCE, Target.RETURN),
                List.of(Rule.of(Target.DROP)))));
        transaction.declare(PROXY_FIREWALL.with(join(
                List.of(Rule.of(Target.RETURN, UNDER_WAY)),
                join(
                        each(ProxySet.LOAD_BALANCER_FW, SetKey.DESTINATION, SOURCE_RANGES.jump()),
                        fromOutside(ProxySet.NP_DROP_OUTSIDE, Target.DROP, List.of(Match.notState(State.DNAT)))))));
        transaction.declare(IPVS_OUT_FILTER.with(
                Rule.of(Target.DROP, Match.destination(Cidr.of(discard)), Match.state(State.DNAT))));
        transaction.declareTogether(List.of(
                LOAD_BALANCER.with(join(
                        each(ProxySet.LOAD_BALANCER_LOCAL, SetKey.DESTINATION, Target.RETURN),
                        List.of(Rule.of(Masquerade.MARK)))),
                nodePorts(),
                services()));
    }

    /** Enforces the Local policies and source ranges, and keeps a bound address from opening the host's own ports. */
    private Chain inputGuard() {
        List<Rule> rules = new ArrayList<>(List.of(Rule.of(Target.RETURN, UNDER_WAY)));
        rules.addAll(each(ProxySet.NP_DROP, SetKey.DESTINATION, Target.DROP));
        rules.addAll(each(ProxySet.LOAD_BALANCER_FW, SetKey.DESTINATION, Target.DROP, outsideSourceRanges()));
        rules.addAll(fromOutside(ProxySet.NP_DROP_OUTSIDE, Target.DROP, List.of()));
        rules.add(Rule.of(Target.RETURN, readdressed));
        Stream.of(
                        ProxySet.CLUSTER_IP,
                        ProxySet.LOAD_BALANCER,
                        ProxySet.EXTERNAL_IP,
                        ProxySet.EXTERNAL_IP_LOCAL,
                        ProxySet.NP_HEALTH_CHECK)
                .forEach(served -> rules.addAll(each(served, SetKey.DESTINATION, Target.RETURN)));
        BOUND.forEach(bound -> rules.addAll(each(bound, SetKey.DESTINATION_ONE, Target.reject(policy.family()))));
        return LOCAL_ADDRESS_GUARD.with(rules);
    }

    private Chain healthChecks() {
        List<Match> onOwnAddress = new ArrayList<>(List.of(Match.protocol(Protocol.TCP)));
        BOUND.forEach(bound -> onOwnAddress.addAll(inNone(bound, SetKey.DESTINATION_ONE)));
        List<Match> onAlias = join(List.of(Match.protocol(Protocol.TCP)), readdressed);
        List<Rule> rules = new ArrayList<>();
        rules.addAll(each(ProxySet.HEALTH_CHECK_NODE_PORT, SetKey.DESTINATION_ONE, Target.ACCEPT, onOwnAddress));
        rules.addAll(each(ProxySet.HEALTH_CHECK_NODE_PORT, SetKey.DESTINATION_ONE, Target.ACCEPT, onAlias));
        rules.addAll(each(ProxySet.NP_HEALTH_CHECK, SetKey.DESTINATION, Target.ACCEPT));
        return FILTER_NODE_PORT.with(rules);
    }

    private Chain services() {
        List<Rule> rules = new ArrayList<>();
        List<Match> fromNode = List.of(Match.localSource());
        rules.addAll(each(ProxySet.NP_DROP, SetKey.DESTINATION, Target.dnat(discard), fromNode));
        // A client that connected to an alias directly would bypass the frontend's source ranges.
        rules.addAll(each(ProxySet.NP_ALIASES, SetKey.DESTINATION_ONE, Target.dnat(discard), fromNode));
        rules.addAll(each(
                ProxySet.LOAD_BALANCER_FW,
                SetKey.DESTINATION,
                Target.dnat(discard),
                join(fromNode, outsideSourceRanges())));
        rules.add(Rule.of(Target.RETURN, Match.source(policy.family().loopback())));
        // These packets keep their address and get no mark, so that the filter table recognises and drops them.
        rules.addAll(each(ProxySet.LOAD_BALANCER_FW, SetKey.DESTINATION, Target.ACCEPT, outsideSourceRanges()));
        rules.addAll(fromOutside(ProxySet.NP_DROP_OUTSIDE, Target.ACCEPT, List.of()));
        rules.addAll(each(ProxySet.LOAD_BALANCER, SetKey.DESTINATION, LOAD_BALANCER.jump()));
        ProxySet.CLUSTER_IP
                .in(policy.family())
                .forEach(set -> Masquerade.ofClusterIp(policy, List.of(Match.inSet(set.name(), SetKey.DESTINATION)))
                        .ifPresent(rules::add));
        rules.addAll(each(ProxySet.EXTERNAL_IP, SetKey.DESTINATION, Masquerade.MARK));
        // The node chose its source address for the route to the external address, which may not suit the endpoint.
        rules.addAll(each(ProxySet.NP_ALIASED, SetKey.DESTINATION, Masquerade.MARK, fromNode));
        rules.addAll(toAlias((target, also) -> each(ProxySet.NP_ALIASED, SetKey.DESTINATION, target, also)));
        // A Service address is local here, so node ports and other programs' host ports would take it for the node's.
        BOUND.forEach(bound -> rules.addAll(each(bound, SetKey.DESTINATION_ONE, Target.ACCEPT)));
        Stream.of(ProxySet.LOAD_BALANCER, ProxySet.EXTERNAL_IP, ProxySet.EXTERNAL_IP_LOCAL)
                .forEach(served -> rules.addAll(each(served, SetKey.DESTINATION, Target.ACCEPT)));
        // A cloud's health check that arrives here is for this node. A pod's is for the host that has the address.
        rules.addAll(toAlias((target, also) ->
                fromOutside(ProxySet.NP_HEALTH_CHECK, target, join(also, List.of(Match.notLocalDestination())))));
        rules.add(Rule.of(NAT_NODE_PORT.jump(), Match.localDestination()));
        return NAT_SERVICES.with(rules);
    }

    /** The rules that send packets to their alias. {@code picking} builds the rules for a target and extra matches. */
    private List<Rule> toAlias(BiFunction<Target, List<Match>, List<Rule>> picking) {
        List<Rule> rules = new ArrayList<>();
        aliases.exceptions()
                .forEach((address, alias) ->
                        rules.addAll(picking.apply(Target.dnat(alias), List.of(Match.destination(Cidr.of(address))))));
        if (aliases.hasNetmap()) {
            rules.addAll(picking.apply(Target.netmap(Aliases.rangeOf(policy.family())), List.of()));
        }
        return rules;
    }

    /** For packets to the set's frontends that come from neither a pod nor the node. */
    private List<Rule> fromOutside(ProxySet kind, Target target, List<Match> also) {
        return Masquerade.notFromPod(policy)
                .map(notFromPod -> join(notFromPod, List.of(Match.notLocalSource())))
                .map(outside -> each(kind, SetKey.DESTINATION, target, join(outside, also)))
                .orElse(List.of());
    }

    private Chain nodePorts() {
        List<Rule> rules = new ArrayList<>();
        nodePorts(Protocol.TCP, ProxySet.NODE_PORT_LOCAL_TCP, ProxySet.NODE_PORT_TCP, SetKey.DESTINATION_ONE, rules);
        nodePorts(Protocol.UDP, ProxySet.NODE_PORT_LOCAL_UDP, ProxySet.NODE_PORT_UDP, SetKey.DESTINATION_ONE, rules);
        nodePorts(
                Protocol.SCTP,
                ProxySet.NODE_PORT_LOCAL_SCTP_HASH,
                ProxySet.NODE_PORT_SCTP_HASH,
                SetKey.DESTINATION,
                rules);
        return NAT_NODE_PORT.with(rules);
    }

    private void nodePorts(Protocol protocol, ProxySet local, ProxySet all, SetKey key, List<Rule> rules) {
        rules.addAll(each(local, key, Target.RETURN, List.of(Match.protocol(protocol), Match.notLocalSource())));
        rules.addAll(each(all, key, Masquerade.MARK, List.of(Match.protocol(protocol))));
    }

    private List<Rule> each(ProxySet kind, SetKey key, Target target) {
        return each(kind, key, target, List.of());
    }

    /** One rule for the set, and one for its overflow. */
    private List<Rule> each(ProxySet kind, SetKey key, Target target, List<Match> also) {
        return kind.in(policy.family()).stream()
                .map(set -> Rule.of(target, join(List.of(Match.inSet(set.name(), key)), also)))
                .toList();
    }

    private List<Match> outsideSourceRanges() {
        return inNone(ProxySet.LOAD_BALANCER_SOURCE_CIDR, SetKey.DESTINATION_AND_SOURCE);
    }

    private List<Match> inNone(ProxySet kind, SetKey key) {
        return kind.in(policy.family()).stream()
                .map(set -> Match.notInSet(set.name(), key))
                .toList();
    }

    private static <T> List<T> join(List<T> first, List<T> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
