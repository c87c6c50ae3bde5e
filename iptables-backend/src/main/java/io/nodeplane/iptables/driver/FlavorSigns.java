package io.nodeplane.iptables.driver;

import static java.util.Comparator.comparing;

import java.util.Comparator;

/**
 * The signs that a node uses one flavor of the tables, the strongest first.
 *
 * @param rules about how many there are, apart from a proxy's Services
 */
record FlavorSigns(boolean kubeletHint, boolean proxyRules, long rules) {
    static final FlavorSigns NONE = new FlavorSigns(false, false, 0);

    static final Comparator<FlavorSigns> STRENGTH = comparing(FlavorSigns::kubeletHint)
            .thenComparing(FlavorSigns::proxyRules)
            .thenComparingLong(FlavorSigns::rules);

    static FlavorSigns ofChain(String name, long rules) {
        return new FlavorSigns(
                name.equals("KUBE-IPTABLES-HINT") || name.equals("KUBE-KUBELET-CANARY"),
                name.equals(ProxyChains.NAT_SERVICES.name()) && rules > 0,
                ProxyChains.isPerService(name) ? 0 : rules);
    }

    FlavorSigns plus(FlavorSigns other) {
        return new FlavorSigns(kubeletHint || other.kubeletHint, proxyRules || other.proxyRules, rules + other.rules);
    }
}
