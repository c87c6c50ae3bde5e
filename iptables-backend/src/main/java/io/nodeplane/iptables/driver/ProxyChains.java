package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;

/** The chains that belong to whichever proxy runs on the node. kube-proxy uses the same names, so each adopts the other's. */
public final class ProxyChains {
    public static final ChainId NAT_SERVICES = ChainId.nat("KUBE-SERVICES");
    public static final ChainId NAT_NODE_PORTS = ChainId.nat("KUBE-NODEPORTS");
    public static final ChainId POSTROUTING = ChainId.nat("KUBE-POSTROUTING");
    public static final ChainId MARK_MASQ = ChainId.nat("KUBE-MARK-MASQ");
    public static final ChainId FILTER_SERVICES = ChainId.filter("KUBE-SERVICES");
    public static final ChainId EXTERNAL_SERVICES = ChainId.filter("KUBE-EXTERNAL-SERVICES");
    public static final ChainId FILTER_NODE_PORTS = ChainId.filter("KUBE-NODEPORTS");
    public static final ChainId FORWARD = ChainId.filter("KUBE-FORWARD");
    public static final ChainId PROXY_FIREWALL = ChainId.filter("KUBE-PROXY-FIREWALL");

    /** The kubelet writes this chain and its hooks too. */
    public static final ChainId KUBELET_FIREWALL = ChainId.filter("KUBE-FIREWALL");

    // The chains of IPVS mode.
    public static final ChainId NAT_NODE_PORT = ChainId.nat("KUBE-NODE-PORT");
    public static final ChainId LOAD_BALANCER = ChainId.nat("KUBE-LOAD-BALANCER");
    public static final ChainId FILTER_NODE_PORT = ChainId.filter("KUBE-NODE-PORT");
    public static final ChainId SOURCE_RANGES = ChainId.filter("KUBE-SOURCE-RANGES-FIREWALL");
    public static final ChainId IPVS_OUT_FILTER = ChainId.filter("KUBE-IPVS-OUT-FILTER");

    /** Keeps the host's own ports from answering on the Service addresses that a proxy has made local. */
    public static final ChainId LOCAL_ADDRESS_GUARD = ChainId.filter("KUBE-IPVS-FILTER");

    private static final Set<ChainId> FIXED = Set.of(
            NAT_SERVICES,
            NAT_NODE_PORTS,
            POSTROUTING,
            MARK_MASQ,
            FILTER_SERVICES,
            EXTERNAL_SERVICES,
            FILTER_NODE_PORTS,
            FORWARD,
            PROXY_FIREWALL,
            NAT_NODE_PORT,
            LOAD_BALANCER,
            FILTER_NODE_PORT,
            SOURCE_RANGES,
            LOCAL_ADDRESS_GUARD,
            IPVS_OUT_FILTER);

    /** kube-proxy deletes unused nat chains with these prefixes, so it clears ours away when it takes over. */
    private static final List<String> PREFIXES =
            List.of("KUBE-SVC-", "KUBE-SVL-", "KUBE-EXT-", "KUBE-FW-", "KUBE-SEP-", "KUBE-XLB-");

    /** kube-proxy polls this empty chain to notice a flush. We check the hooks themselves. */
    private static final String CANARY = "KUBE-PROXY-CANARY";

    private static final Pattern HOOK_COMMENT = Pattern.compile("--comment \"(kubernetes|kube-proxy) ");

    /** Rules that kube-proxy's iptables and IPVS modes put into the nat dispatch chain, and we never do. */
    private static final Pattern KUBE_PROXYS =
            Pattern.compile("NOTE: this must be the last rule|CLUSTER-IP dst,dst -j ACCEPT");

    private ProxyChains() {}

    /** Whether kube-proxy was the last to write the proxy chains. */
    public static boolean areKubeProxys(Iptables tools) throws IOException {
        AtomicBoolean found = new AtomicBoolean();
        tools.tables().list(List.of(NAT_SERVICES), (chain, rule) -> {
            if (isKubeProxys(chain, rule)) {
                found.set(true);
            }
        });
        return found.get();
    }

    static boolean isKubeProxys(ChainId chain, Rule rule) {
        return chain.equals(NAT_SERVICES) && KUBE_PROXYS.matcher(rule.text()).find();
    }

    static boolean owns(ChainId chain) {
        String name = chain.name();
        if (!name.startsWith("KUBE-")) {
            return false;
        }
        return name.equals(CANARY) || FIXED.contains(chain) || (chain.table() != Table.MANGLE && isPerService(name));
    }

    static boolean isPerService(String chain) {
        return PREFIXES.stream().anyMatch(chain::startsWith);
    }

    /** Whether a proxy may add rules to the chain, but must leave the others' as they are. */
    static boolean isShared(ChainId chain) {
        return Hook.isBuiltIn(chain) || chain.equals(KUBELET_FIREWALL);
    }

    /** Tells a proxy's hook from a jump into the same chain that someone else added. */
    static boolean owns(Hook hook) {
        return Hook.isBuiltIn(hook.builtIn())
                && owns(hook.target())
                && HOOK_COMMENT.matcher(hook.rule().text()).find();
    }
}
