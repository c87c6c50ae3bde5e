package io.nodeplane.iptables.mode;

import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import io.prometheus.metrics.core.metrics.CounterWithCallback;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.Optional;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The kernel's nfacct counters behind two of kube-proxy's metrics. They are optional: some kernels have none. */
public final class PacketCounters {
    static final String INVALID_DROPPED = "ct_state_invalid_dropped_pkts";
    static final String LOCALHOST_NODE_PORTS = "localhost_nps_accepted_pkts";

    private static final Logger log = LoggerFactory.getLogger(PacketCounters.class);
    private static final int NFNL_SUBSYS_ACCT = 7 << 8;
    private static final int NFNL_MSG_ACCT_NEW = 0;
    private static final int NFNL_MSG_ACCT_GET = 1;
    private static final int NFNL_MSG_ACCT_DEL = 3;
    private static final int NFACCT_NAME = 1;
    private static final int NFACCT_PKTS = 2;
    private static final int NFGENMSG_SIZE = 4;

    private final Netlink netlink = new Netlink(Netlink.NETLINK_NETFILTER);
    private volatile boolean created;

    public PacketCounters(PrometheusRegistry registry) {
        export(
                INVALID_DROPPED,
                "kubeproxy_iptables_ct_state_invalid_dropped_packets_total",
                "Packets dropped because conntrack found them invalid",
                registry);
        export(
                LOCALHOST_NODE_PORTS,
                "kubeproxy_iptables_localhost_nodeports_accepted_packets_total",
                "Connections to node ports on a loopback address",
                registry);
    }

    /** Deletes the counters, unless a rule still uses them. They do nothing by themselves, so a failure is ignored. */
    public static void remove() {
        try (Netlink netlink = new Netlink(Netlink.NETLINK_NETFILTER)) {
            netlink.execute(Stream.of(INVALID_DROPPED, LOCALHOST_NODE_PORTS)
                    .map(name -> request("delete", NFNL_MSG_ACCT_DEL, 0, name).tolerating(Errno.ENOENT))
                    .toList());
        } catch (NetlinkException e) {
            log.debug("{}", e.getMessage());
        }
    }

    /** Creates the counters unless they exist, and says whether they do now. */
    synchronized boolean create() {
        try {
            netlink.execute(Stream.of(INVALID_DROPPED, LOCALHOST_NODE_PORTS)
                    .map(name -> request("create", NFNL_MSG_ACCT_NEW, Request.NLM_F_CREATE, name)
                            .tolerating(Errno.EBUSY, Errno.EEXIST))
                    .toList());
            created = true;
        } catch (NetlinkException e) {
            log.debug("No packet counters: {}", e.getMessage());
            created = false;
        }
        return created;
    }

    private void export(String counter, String metric, String help, PrometheusRegistry registry) {
        CounterWithCallback.builder()
                .name(metric)
                .help(help)
                .callback(sample -> read(counter).ifPresent(sample::call))
                .register(registry);
    }

    private synchronized Optional<Long> read(String name) {
        try {
            return created
                    ? netlink.get(
                            request("read", NFNL_MSG_ACCT_GET, 0, name),
                            reply -> Optional.of(
                                    reply.attributesAfter(NFGENMSG_SIZE).be64(NFACCT_PKTS)))
                    : Optional.empty();
        } catch (NetlinkException e) {
            log.debug("{}", e.getMessage());
            return Optional.empty();
        }
    }

    private static Request request(String verb, int command, int flags, String name) {
        return new Request(verb + " the packet counter " + name, NFNL_SUBSYS_ACCT | command, flags)
                .header(new byte[NFGENMSG_SIZE])
                .string(NFACCT_NAME, name);
    }
}
