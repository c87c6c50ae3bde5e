package io.nodeplane.iptables.driver;

import static java.util.Comparator.comparing;

import java.util.Comparator;

/**
 * The signs that a node uses one flavor of the tables, the strongest first.
 *
 * @param rules about how many there are, apart from a proxy's Services
 */
record Evidence(boolean kubeletHint, boolean proxyRules, long rules) {
    static final Evidence NONE = new Evidence(false, false, 0);

    static final Comparator<Evidence> STRENGTH =
            comparing(Evidence::kubeletHint).thenComparing(Evidence::proxyRules).thenComparingLong(Evidence::rules);

    static Evidence ofChain(String name, long rules) {
        return new Evidence(
                name.equals("KUBE-IPTABLES-HINT") || name.equals("KUBE-KUBELET-CANARY"),
                name.equals(ProxyChains.NAT_SERVICES.name()) && rules > 0,
                ProxyChains.isPerService(name) ? 0 : rules);
    }

    Evidence plus(Evidence other) {
        return new Evidence(kubeletHint || other.kubeletHint, proxyRules || other.proxyRules, rules + other.rules);
    }
}
