package io.nodeplane.iptables.mode;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.plan.LocalTraffic;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.iptables.driver.ProxyChains;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The masquerade rules that every mode shares. */
public final class Masquerade {
    /** Asks for the packet to be masqueraded when it leaves. */
    public static final Target MARK = ProxyChains.MARK_MASQ.jump();

    private Masquerade() {}

    /** The chain that sets the mark, and the one that acts on it. Rules in {@code first} come before the latter's own. */
    public static List<Chain> chains(NodePolicy policy, List<Rule> first) {
        int mark = policy.masqueradeMark();
        List<Rule> postrouting = new ArrayList<>(first);
        postrouting.add(Rule.of(Target.RETURN, Match.notMarked(mark)));
        // An encapsulated packet comes through again, and must not be masqueraded twice.
        postrouting.add(Rule.of(Target.flipMark(mark)));
        postrouting.add(Rule.of(Target.MASQUERADE, Match.comment("kubernetes service traffic requiring SNAT")));
        return List.of(
                ProxyChains.MARK_MASQ.with(Rule.of(Target.setMark(mark))), ProxyChains.POSTROUTING.with(postrouting));
    }

    public static List<Hook> natHooks() {
        return List.of(
                Hook.of("OUTPUT", ProxyChains.NAT_SERVICES, "kubernetes service portals"),
                Hook.of("PREROUTING", ProxyChains.NAT_SERVICES, "kubernetes service portals"),
                Hook.of("POSTROUTING", ProxyChains.POSTROUTING, "kubernetes postrouting rules"));
    }

    /** Lets Service traffic through a FORWARD chain whose policy is DROP. */
    public static List<Rule> forwardRules(NodePolicy policy) {
        return List.of(
                Rule.of(
                        Target.ACCEPT,
                        Match.comment("kubernetes forwarding rules"),
                        Match.marked(policy.masqueradeMark())),
                Rule.of(
                        Target.ACCEPT,
                        Match.comment("kubernetes forwarding conntrack rule"),
                        Match.state(Match.State.RELATED, Match.State.ESTABLISHED)));
    }

    static boolean recognisesPods(NodePolicy policy) {
        return !(policy.localTraffic() instanceof LocalTraffic.Unknown);
    }

    /** The conditions under which a packet is not known to be a pod's. Empty if every packet counts as one. */
    public static Optional<List<Match>> notFromPod(NodePolicy policy) {
        return switch (policy.localTraffic()) {
            case LocalTraffic.Unknown() -> Optional.of(List.of());
            case LocalTraffic.FromRange(Cidr range) ->
                range.isEverything() ? Optional.empty() : Optional.of(List.of(Match.notSource(range)));
            case LocalTraffic.FromInterface(String name, boolean isPrefix) ->
                Optional.of(List.of(Match.inInterface(name, isPrefix, true)));
        };
    }

    /** The rule that marks traffic to a cluster IP, if any of it needs masquerading. */
    public static Optional<Rule> ofClusterIp(NodePolicy policy, List<Match> toClusterIp) {
        if (policy.masqueradeAll()) {
            return Optional.of(Rule.of(MARK, toClusterIp));
        }
        return notFromPod(policy)
                .filter(_ -> recognisesPods(policy))
                .map(others -> Rule.of(
                        MARK,
                        Stream.concat(others.stream(), toClusterIp.stream()).toList()));
    }
}
