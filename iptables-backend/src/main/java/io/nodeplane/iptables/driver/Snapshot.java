package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What {@code iptables-save} showed, reduced to what a proxy needs in order to adopt it. */
public final class Snapshot implements Listing {
    private static final Pattern UDP_FRONTEND = Pattern.compile(
            "(?:-d (\\S+)/(?:32|128) )?-p udp .*--dport (\\d{1,5}) -j KUBE-(?:SVC|SVL|EXT|FW)-[A-Z2-7]{16}");

    /** Every chain that a proxy owns. */
    final Map<ChainId, Fingerprint> owned = new HashMap<>();

    /** The rules of the filter table's KUBE- chains, whoever owns them. */
    final Map<ChainId, List<Rule>> filterRules = new HashMap<>();

    /** The rules of the built-in chains. */
    final List<Hook> hooks = new ArrayList<>();

    /** Chains of ours that another program jumps to, which the kernel would refuse to delete. */
    final Set<ChainId> borrowed = new HashSet<>();

    /** Tables that the nft tools would not print, because another program wrote rules that they cannot express. */
    final Set<Table> unreadable = EnumSet.noneOf(Table.class);

    private final IpFamily family;
    private final Set<ChainId> builtIn = new HashSet<>();
    private final Set<IpPort> udpFrontends = new HashSet<>();

    Snapshot(IpFamily family) {
        this.family = family;
    }

    static Snapshot parse(IpFamily family, InputStream save) throws IOException {
        Snapshot snapshot = new Snapshot(family);
        ListingParser.parse(save, Optional.empty(), snapshot);
        return snapshot;
    }

    public boolean has(ChainId chain) {
        return owned.containsKey(chain);
    }

    /** The UDP addresses and node ports that the rules translate, whether we or kube-proxy wrote them. */
    public Set<IpPort> udpFrontends() {
        return udpFrontends;
    }

    /** Whether the rule stands in its chain, which is a built-in one or one of the filter table's KUBE- chains. */
    boolean shows(Hook rule) {
        return hooks.contains(rule)
                || filterRules.getOrDefault(rule.builtIn(), List.of()).contains(rule.rule());
    }

    @Override
    public void unreadable(Table table) {
        unreadable.add(table);
    }

    @Override
    public void chain(ChainId chain, boolean isBuiltIn) {
        if (isBuiltIn) {
            builtIn.add(chain);
        } else if (ProxyChains.owns(chain)) {
            owned.put(chain, Fingerprint.EMPTY);
        }
        if (chain.table() == Table.FILTER && chain.name().startsWith("KUBE-")) {
            filterRules.put(chain, new ArrayList<>());
        }
    }

    @Override
    public void rule(ChainId chain, Rule rule) {
        List<Rule> kept = filterRules.get(chain);
        if (kept != null) {
            kept.add(rule);
        }
        if (owned.computeIfPresent(chain, (_, fingerprint) -> fingerprint.plus(rule)) != null) {
            noteUdpFrontend(rule);
            return;
        }
        Hook hook = new Hook(chain, rule);
        if (builtIn.contains(chain)) {
            hooks.add(hook);
        }
        ChainId target = hook.target();
        if (ProxyChains.owns(target) && !(builtIn.contains(chain) && ProxyChains.owns(hook))) {
            borrowed.add(target);
        }
    }

    private void noteUdpFrontend(Rule rule) {
        if (!rule.text().contains("-m udp --dport ")) {
            return;
        }
        Matcher match = UDP_FRONTEND.matcher(rule.text());
        if (match.matches()) {
            try {
                IpAddress address =
                        match.group(1) == null ? IpAddress.wildcard(family) : IpAddress.parse(match.group(1));
                udpFrontends.add(new IpPort(address, Integer.parseInt(match.group(2)) & 0xffff));
            } catch (IllegalArgumentException _) {
                // No proxy wrote this rule, so it is no frontend of ours. The sync will replace it.
            }
        }
    }
}
