package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the tables held, reduced to what a proxy needs in order to adopt it. */
public final class TableSnapshot implements Listing {
    private static final Pattern UDP_FRONTEND = Pattern.compile(
            "(?:-d (\\S+)/(?:32|128) )?-p udp .*--dport (\\d{1,5}) -j KUBE-(?:SVC|SVL|EXT|FW)-[A-Z2-7]{16}");

    /** Every chain that a proxy owns. */
    final Map<ChainId, Fingerprint> owned = new HashMap<>();

    /** The rules of a proxy's chains in the filter table, without those that the tools could not write back. */
    final Map<ChainId, List<Rule>> filterRules = new HashMap<>();

    /** The chains that we share with other programs, as far as they exist. */
    final Set<ChainId> shared = new HashSet<>();

    /** Chains of ours that another program jumps to, which the kernel would refuse to delete. */
    final Set<ChainId> borrowed = new HashSet<>();

    /** Whether kube-proxy was the last to write the proxy chains. */
    boolean kubeProxys;

    private final IpFamily family;
    private final List<Hook> sharedRules = new ArrayList<>();
    private final Set<IpPort> udpFrontends = new HashSet<>();

    TableSnapshot(IpFamily family) {
        this.family = family;
    }

    public boolean has(ChainId chain) {
        return owned.containsKey(chain);
    }

    /** The UDP addresses and node ports that the rules translate, whether we or kube-proxy wrote them. */
    public Set<IpPort> udpFrontends() {
        return udpFrontends;
    }

    /** The rules of the shared chains, in order. An outline that matches one of our hooks is replaced by that hook. */
    List<Hook> sharedRules(List<Hook> ours) {
        return sharedRules.stream()
                .map(found -> ours.stream()
                        .filter(hook -> hook.builtIn().equals(found.builtIn())
                                && found.rule().standsFor(hook.rule()))
                        .findFirst()
                        .orElse(found))
                .toList();
    }

    @Override
    public void usedElsewhere(ChainId chain) {
        borrowed.add(chain);
    }

    @Override
    public void chain(ChainId chain) {
        if (ProxyChains.isShared(chain)) {
            shared.add(chain);
        } else if (ProxyChains.owns(chain)) {
            owned.put(chain, Fingerprint.EMPTY);
            if (chain.table() == Table.FILTER) {
                filterRules.put(chain, new ArrayList<>());
            }
        }
    }

    @Override
    public void rule(ChainId chain, Rule rule) {
        if (owned.computeIfPresent(chain, (_, fingerprint) -> fingerprint.plus(rule)) != null) {
            List<Rule> kept = filterRules.get(chain);
            if (kept != null && !rule.isOutline()) {
                kept.add(rule);
            }
            kubeProxys |= ProxyChains.isKubeProxys(chain, rule);
            noteUdpFrontend(rule);
            return;
        }
        Hook hook = new Hook(chain, rule);
        if (shared.contains(chain)) {
            sharedRules.add(hook);
        }
        if (ProxyChains.owns(hook.target()) && !ProxyChains.owns(hook)) {
            borrowed.add(hook.target());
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
