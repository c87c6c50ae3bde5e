package io.nodeplane.ipvs.mode;

import static io.nodeplane.ipset.SetType.BITMAP_PORT;
import static io.nodeplane.ipset.SetType.HASH_IP;
import static io.nodeplane.ipset.SetType.HASH_IP_PORT;
import static io.nodeplane.ipset.SetType.HASH_IP_PORT_IP;
import static io.nodeplane.ipset.SetType.HASH_IP_PORT_NET;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.ipset.IpSet;
import io.nodeplane.ipset.SetType;
import java.util.List;

/**
 * The sets that the fixed rules consult.
 *
 * <p>The sets shared with kube-proxy keep its names and exact sizes, because it cannot sync over a set of another size.
 * What does not fit into one goes to an overflow set of ours, which every rule consults too.
 */
enum ProxySet {
    /** An endpoint, and the same address as the source: a hairpin. */
    LOOP_BACK(HASH_IP_PORT_IP, "HAIRPIN"),
    CLUSTER_IP(HASH_IP_PORT, "CLUSTER"),
    EXTERNAL_IP(HASH_IP_PORT, "EXT"),
    EXTERNAL_IP_LOCAL(HASH_IP_PORT, "EXT-LOCAL"),
    LOAD_BALANCER(HASH_IP_PORT, "LB"),
    LOAD_BALANCER_LOCAL(HASH_IP_PORT, "LB-LOCAL"),
    /** Load balancer frontends that have source ranges. */
    LOAD_BALANCER_FW(HASH_IP_PORT, "LB-FW"),
    LOAD_BALANCER_SOURCE_CIDR(HASH_IP_PORT_NET, "LB-CIDR"),
    /** Always empty: our plans give a single source as a range too. */
    LOAD_BALANCER_SOURCE_IP(HASH_IP_PORT_IP, ""),
    NODE_PORT_TCP(BITMAP_PORT, ""),
    NODE_PORT_LOCAL_TCP(BITMAP_PORT, ""),
    NODE_PORT_UDP(BITMAP_PORT, ""),
    NODE_PORT_LOCAL_UDP(BITMAP_PORT, ""),
    NODE_PORT_SCTP_HASH(HASH_IP_PORT, "SCTP"),
    NODE_PORT_LOCAL_SCTP_HASH(HASH_IP_PORT, "SCTP-LOCAL"),
    HEALTH_CHECK_NODE_PORT(BITMAP_PORT, ""),
    /** The Service addresses that we have made local: those on the dummy link, and any that are parked. */
    IPVS_IPS(HASH_IP, "IPS"),

    /** Ours: frontends that drop every new connection. */
    NP_DROP(HASH_IP_PORT, ""),
    /** Ours: frontends that serve only pods and the node. */
    NP_DROP_OUTSIDE(HASH_IP_PORT, ""),
    /** Ours: a load balancer's address with its health-check port, where some clouds send their probes. */
    NP_HEALTH_CHECK(HASH_IP_PORT, ""),
    /** Ours: frontends whose new connections are readdressed to an alias. */
    NP_ALIASED(HASH_IP_PORT, ""),
    /** Ours: the aliases, which are bound too. In IPVS_IPS, a proxy that takes over would refuse them too early. */
    NP_ALIASES(HASH_IP, "");

    private static final int UPSTREAM_CAPACITY = 65_536;
    private static final int OUR_CAPACITY = 1 << 30;
    private static final int LONGEST_NAME = 31;

    private final SetType type;
    private final String overflowTag;

    ProxySet(SetType type, String overflowTag) {
        this.type = type;
        this.overflowTag = overflowTag;
    }

    /** The set itself, then its overflow if it has one. */
    List<IpSet> in(IpFamily family) {
        IpSet main = set(name().replace('_', '-'), family);
        return overflowTag.isEmpty() ? List.of(main) : List.of(main, set("NP-MORE-" + overflowTag, family));
    }

    private IpSet set(String base, IpFamily family) {
        String name = (family == IpFamily.IPV4 ? "KUBE-" : "KUBE-6-") + base;
        return new IpSet(
                name.substring(0, Math.min(name.length(), LONGEST_NAME)),
                type,
                family == IpFamily.IPV6,
                base.startsWith("NP-") ? OUR_CAPACITY : UPSTREAM_CAPACITY);
    }
}
