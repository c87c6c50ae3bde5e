package io.nodeplane.nftables.mode;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.kernel.NetlinkTable;
import io.nodeplane.nftables.kernel.TableMonitor;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.FieldType;
import io.nodeplane.nftables.rule.NetfilterHook;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Ruleset;
import io.nodeplane.nftables.rule.Selector;
import io.nodeplane.nftables.rule.Statement;
import io.nodeplane.nftables.rule.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * A copy of the translating rules in a second table, which a stop leaves behind. kube-proxy in iptables or IPVS mode deletes
 * the shared table as it starts, and the bridge carries new connections until kube-proxy has written rules of its own.
 *
 * <p>Its chains come after every proxy's, so they meet only what no proxy has translated. Each begins with a lookup in a
 * set whose one element expires, and from then on the table decides nothing.
 */
final class Bridge {
    private Bridge() {}

    /** The edits that make a bridge for these plans, in place of any earlier one. */
    static List<Edit> edits(NodePolicy policy, Collection<ServicePlan> plans) {
        Sets sets = new Sets(policy.family(), false);
        DesiredTable desired = new DesiredTable(sets);
        List<Element> elements = new ArrayList<>();
        desired.replaceAll(plans, (element, _) -> elements.add(element));
        elements.add(new Element(gate(policy.family()), Words.of(IpAddress.wildcard(policy.family()))));
        Ruleset ruleset = Layout.of(policy, sets, desired.groups(), Bridge::declare);
        Set<String> used = ruleset.sets().stream().map(NftSet::name).collect(toSet());
        Batch batch = new Batch();
        elements.stream().filter(element -> used.contains(element.set().name())).forEach(batch::fill);
        return batch.replaceTable(ruleset);
    }

    static void remove(IpFamily family, TableMonitor monitor) throws IOException {
        try (NetlinkTable bridge = NetlinkTable.bridge(family, monitor)) {
            bridge.removeIfExists();
        }
    }

    private static void declare(Layout layout) {
        NatChains nat = new NatChains(layout);
        // IPVS mode binds the Services' addresses, and the node's own connections then come from one of those.
        List<Statement> masqueraded = List.of(Statement.fromThisNode(layout.family, true));
        String translate =
                layout.chain("translate", List.of(new FilterChains(layout).guard(), nat.toServices(masqueraded)));
        whileOpen(layout, NetfilterHook.Point.PREROUTING, NatChains.DNAT + 1, translate);
        whileOpen(layout, NetfilterHook.Point.OUTPUT, NatChains.DNAT + 1, translate);
        whileOpen(
                layout,
                NetfilterHook.Point.POSTROUTING,
                NatChains.SNAT + 1,
                layout.chain("masquerade", nat.masquerading()));
    }

    private static void whileOpen(Layout layout, NetfilterHook.Point point, int priority, String chain) {
        Selector anyPacket = Selector.destination(layout.family).masked(IpAddress.wildcard(layout.family));
        layout.baseChain(
                "nat-" + point.name().toLowerCase(Locale.ROOT),
                new NetfilterHook("nat", point, priority),
                List.of(layout.in(anyPacket, gate(layout.family)).then(Statement.jump(chain))));
    }

    /** Holds the wildcard address while the bridge is open. */
    private static NftSet gate(IpFamily family) {
        return new NftSet(Sets.PREFIX + "open", List.of(FieldType.addressOf(family)), List.of(), NftSet.Kind.EXPIRING);
    }
}
