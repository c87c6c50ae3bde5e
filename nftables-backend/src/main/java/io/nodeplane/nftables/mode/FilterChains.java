package io.nodeplane.nftables.mode;

import static java.util.Comparator.comparingInt;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.nftables.rule.NetfilterHook;
import io.nodeplane.nftables.rule.Selector;
import io.nodeplane.nftables.rule.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The chains that refuse connections. After translation they see a frontend's address only if it had no endpoint to give. */
record FilterChains(Layout layout) {
    private static final int BEFORE_DNAT = -110;

    void declare() {
        List<Statement> guard = List.of(guard());
        base("prerouting-pre-dnat", NetfilterHook.Point.PREROUTING, BEFORE_DNAT, guard);
        base("output-pre-dnat", NetfilterHook.Point.OUTPUT, BEFORE_DNAT, guard);

        Statement unserved = forNew("address-unserved", unserved(Scope.ADDRESS));
        List<Statement> input = new ArrayList<>(List.of(unserved));
        input.addAll(layout.atNodePorts(forNew("node-port-unserved", unserved(Scope.NODE_PORT))));
        base("input", NetfilterHook.Point.INPUT, 0, input);

        List<Statement> leaving = List.of(unserved, forNew("cluster-ip-check", clusterIpCheck()));
        base("forward", NetfilterHook.Point.FORWARD, 0, leaving);
        base("output", NetfilterHook.Point.OUTPUT, 0, leaving);
    }

    /** The rule that drops a client outside a load balancer's source ranges. It must come before the translation. */
    Statement guard() {
        return Statement.IS_NEW
                .then(layout.in(Scope.ADDRESS.key(layout.family), layout.sets.guarded()))
                .then(Statement.jump(layout.chain("source-ranges", sourceRanges())));
    }

    private List<Statement> sourceRanges() {
        Stream<Statement> admitted = layout.groups(Group.Prefix.class)
                .sorted(comparingInt(Group.Prefix::length))
                .map(prefix -> layout.in(Scope.ADDRESS.key(layout.family).then(source(prefix)), layout.sets.of(prefix))
                        .then(Statement.RETURN));
        return Stream.concat(admitted, Stream.of(Statement.DROP)).toList();
    }

    private Selector source(Group.Prefix prefix) {
        Selector whole = Selector.source(layout.family);
        return prefix.length() == layout.family.bits()
                ? whole
                : whole.masked(new Cidr(IpAddress.wildcard(layout.family), prefix.length()).mask());
    }

    private List<Statement> unserved(Scope scope) {
        Selector key = scope.key(layout.family);
        return List.of(
                layout.in(key, layout.sets.rejected(scope)).then(Statement.reject(layout.family)),
                layout.in(key, layout.sets.dropped(scope)).then(Statement.DROP));
    }

    /** An unknown port of a Service fails fast. An unused address gets silence, as it may be a Service's in a moment. */
    private List<Statement> clusterIpCheck() {
        Selector destination = Selector.destination(layout.family);
        return Stream.concat(
                        Stream.of(
                                layout.in(destination, layout.sets.clusterIps()).then(Statement.reject(layout.family))),
                        layout.policy.serviceRanges().stream()
                                .map(range -> Statement.in(destination, range).then(Statement.DROP)))
                .toList();
    }

    private Statement forNew(String chain, List<Statement> rules) {
        return Statement.IS_NEW.then(Statement.jump(layout.chain(chain, rules)));
    }

    private void base(String name, NetfilterHook.Point point, int priority, List<Statement> rules) {
        layout.baseChain("filter-" + name, new NetfilterHook("filter", point, priority), rules);
    }
}
