package io.nodeplane.nftables.mode;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalTraffic;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.nftables.rule.NetfilterHook;
import io.nodeplane.nftables.rule.Selector;
import io.nodeplane.nftables.rule.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The chains that find a new connection's frontend, decide whether to masquerade it, and send it on to a balancer. */
final class NatChains {
    static final int DNAT = -100;
    static final int SNAT = 100;

    private final Layout layout;
    private final NodePolicy policy;
    private final IpFamily family;
    private final Statement mark;
    private final Map<Balancer, String> balancers = new HashMap<>();

    NatChains(Layout layout) {
        this.layout = layout;
        this.policy = layout.policy;
        this.family = layout.family;
        this.mark = Statement.setMark(policy.masqueradeMark());
    }

    void declare() {
        List<Statement> toServices = List.of(toServices(List.of()));
        layout.baseChain("nat-prerouting", new NetfilterHook("nat", NetfilterHook.Point.PREROUTING, DNAT), toServices);
        layout.baseChain(Layout.NAT_OUTPUT, new NetfilterHook("nat", NetfilterHook.Point.OUTPUT, DNAT), toServices);
        layout.baseChain(
                "nat-postrouting", new NetfilterHook("nat", NetfilterHook.Point.POSTROUTING, SNAT), masquerading());
    }

    /** Declares the chains that translate, and returns the jump into them. {@code masqueraded} matches further clients to masquerade. */
    Statement toServices(List<Statement> masqueraded) {
        Balancer.plain().forEach(balancer -> balancers.put(balancer, new BalancerChains(layout, balancer).declare()));
        List<Statement> services = new ArrayList<>(dispatch(Scope.ADDRESS, masqueraded));
        services.addAll(
                layout.atNodePorts(Statement.jump(layout.chain("node-ports", dispatch(Scope.NODE_PORT, masqueraded)))));
        return Statement.jump(layout.chain("services", services));
    }

    private List<Statement> dispatch(Scope scope, List<Statement> masqueraded) {
        return Stream.of(FrontendKind.values())
                .filter(kind -> kind.scope == scope)
                .map(kind -> layout.in(scope.key(family), layout.sets.frontends(kind))
                        .then(Statement.jump(layout.chain("via-" + kind, rulesOf(kind, masqueraded)))))
                .toList();
    }

    private List<Statement> rulesOf(FrontendKind kind, List<Statement> masqueraded) {
        List<Statement> rules = new ArrayList<>();
        masqueraded.forEach(client -> rules.add(client.then(mark)));
        if (kind.isLocal()) {
            notFromPod().ifPresent(notFromPod -> {
                rules.add(notFromPod.then(Statement.fromThisNode(family, false)).then(toBalancer(kind, true)));
                rules.add(notFromPod.then(mark));
            });
        } else if (kind != FrontendKind.CLUSTER_IP || policy.masqueradeAll()) {
            rules.add(mark);
        } else if (!(policy.localTraffic() instanceof LocalTraffic.Unknown)) {
            notFromPod().ifPresent(notFromPod -> rules.add(notFromPod.then(mark)));
        }
        rules.add(toBalancer(kind, false));
        return rules;
    }

    private Statement toBalancer(FrontendKind kind, boolean outside) {
        return Statement.goTo(requireNonNull(balancers.get(new Balancer(kind.scope, outside, false))));
    }

    /** Matches a packet that is not known to be a pod's. Empty if every packet counts as one. */
    private Optional<Statement> notFromPod() {
        return switch (policy.localTraffic()) {
            case LocalTraffic.Unknown() -> Optional.of(Statement.ALWAYS);
            case LocalTraffic.FromRange(Cidr range) ->
                range.isEverything() ? Optional.empty() : Optional.of(Statement.notIn(Selector.source(family), range));
            case LocalTraffic.FromInterface(String name, boolean isPrefix) ->
                Optional.of(Statement.notFromInterface(name, isPrefix));
        };
    }

    List<Statement> masquerading() {
        List<Statement> rules = new ArrayList<>();
        Selector bothEnds = Selector.source(family).then(Selector.destination(family));
        rules.add(Statement.IS_TRANSLATED
                .then(layout.in(bothEnds, layout.sets.hairpins()))
                .then(mark));
        if (policy.anotherModeDrains()) {
            rules.add(Statement.IS_TRANSLATED
                    .then(Statement.fromThisNode(family, true))
                    .then(mark));
        }
        rules.add(Statement.lacksMark(policy.masqueradeMark()).then(Statement.RETURN));
        // An encapsulated packet comes through again, and must not be masqueraded twice.
        rules.add(Statement.flipMark(policy.masqueradeMark()));
        rules.add(Statement.MASQUERADE);
        return rules;
    }
}
