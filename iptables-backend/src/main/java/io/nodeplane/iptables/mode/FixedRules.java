package io.nodeplane.iptables.mode;

import static io.nodeplane.iptables.driver.ProxyChains.EXTERNAL_SERVICES;
import static io.nodeplane.iptables.driver.ProxyChains.FILTER_NODE_PORTS;
import static io.nodeplane.iptables.driver.ProxyChains.FILTER_SERVICES;
import static io.nodeplane.iptables.driver.ProxyChains.FORWARD;
import static io.nodeplane.iptables.driver.ProxyChains.KUBELET_FIREWALL;
import static io.nodeplane.iptables.driver.ProxyChains.NAT_NODE_PORTS;
import static io.nodeplane.iptables.driver.ProxyChains.PROXY_FIREWALL;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.NodePortAddresses;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Match.State;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Target;
import java.util.ArrayList;
import java.util.List;

/** The rules that no Service changes. Hooks and comments are kube-proxy's to the letter, or a swap would double them. */
final class FixedRules {
    private FixedRules() {}

    /** In the order of insertion, so the last stands first in its chain. */
    static List<Hook> hooks() {
        List<Hook> hooks = new ArrayList<>();
        for (String chain : List.of("INPUT", "FORWARD")) {
            hooks.add(
                    Hook.forNewConnections(chain, EXTERNAL_SERVICES, "kubernetes externally-visible service portals"));
        }
        hooks.add(Hook.of("INPUT", FILTER_NODE_PORTS, "kubernetes health check service ports"));
        for (String chain : List.of("FORWARD", "OUTPUT")) {
            hooks.add(Hook.forNewConnections(chain, FILTER_SERVICES, "kubernetes service portals"));
        }
        hooks.add(Hook.of("FORWARD", FORWARD, "kubernetes forwarding rules"));
        for (String chain : List.of("INPUT", "OUTPUT", "FORWARD")) {
            hooks.add(Hook.forNewConnections(chain, PROXY_FIREWALL, "kubernetes load balancer firewall"));
        }
        hooks.addAll(Masquerade.natHooks());
        for (String chain : List.of("INPUT", "OUTPUT")) {
            hooks.add(new Hook(ChainId.filter(chain), Rule.of(KUBELET_FIREWALL.jump())));
        }
        return hooks;
    }

    /**
     * An out-of-window packet is not translated, so its receiver does not know the connection and resets it. Invalid
     * packets are therefore dropped, unless conntrack is liberal and never marks such packets invalid.
     */
    static Chain forward(NodePolicy policy, boolean dropInvalid, boolean counted) {
        List<Rule> rules = new ArrayList<>();
        if (dropInvalid) {
            Match invalid = Match.state(State.INVALID);
            rules.add(
                    counted
                            ? Rule.of(Target.DROP, invalid, Match.count(PacketCounters.INVALID_DROPPED))
                            : Rule.of(Target.DROP, invalid));
        }
        rules.addAll(Masquerade.forwardRules(policy));
        return FORWARD.with(rules);
    }

    /** Node ports on localhost need route_localnet, which alone would open every loopback service to the neighbours. */
    static Chain loopbackGuard(NodePolicy policy) {
        if (!policy.localhostNodePorts()) {
            return KUBELET_FIREWALL.with();
        }
        Cidr loopback = policy.family().loopback();
        return KUBELET_FIREWALL.with(Rule.of(
                Target.DROP,
                Match.notSource(loopback),
                Match.destination(loopback),
                Match.comment("block incoming localnet connections"),
                Match.notState(State.RELATED, State.ESTABLISHED, State.DNAT)));
    }

    /** The last rules of the nat dispatch, which send what is addressed to this node on to the node ports. */
    static List<Rule> toNodePorts(NodePolicy policy) {
        Match comment = Match.comment("kubernetes service nodeports");
        Target nodePorts = NAT_NODE_PORTS.jump();
        return switch (policy.nodePortAddresses()) {
            case NodePortAddresses.All() ->
                List.of(
                        policy.localhostNodePorts()
                                ? Rule.of(nodePorts, comment, Match.localDestination())
                                : Rule.of(
                                        nodePorts,
                                        Match.notDestination(policy.family().loopback()),
                                        comment,
                                        Match.localDestination()));
            case NodePortAddresses.Only(List<IpAddress> addresses) ->
                addresses.stream()
                        .filter(policy::servesNodePortsOn)
                        .map(address -> Rule.of(nodePorts, Match.destination(Cidr.of(address)), comment))
                        .toList();
        };
    }
}
