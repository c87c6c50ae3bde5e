package io.nodeplane.ipvs.kernel;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Request;
import java.util.Arrays;
import java.util.Optional;

/** Virtual and real servers as netlink attributes. */
final class ServerCodec {
    private static final int IPVS_SVC_ATTR_AF = 1;
    private static final int IPVS_SVC_ATTR_PROTOCOL = 2;
    private static final int IPVS_SVC_ATTR_ADDR = 3;
    private static final int IPVS_SVC_ATTR_PORT = 4;
    private static final int IPVS_SVC_ATTR_FWMARK = 5;
    private static final int IPVS_SVC_ATTR_SCHED_NAME = 6;
    private static final int IPVS_SVC_ATTR_FLAGS = 7;
    private static final int IPVS_SVC_ATTR_TIMEOUT = 8;
    private static final int IPVS_SVC_ATTR_NETMASK = 9;
    private static final int IPVS_SVC_ATTR_STATS64 = 12;
    private static final int IPVS_DEST_ATTR_ADDR = 1;
    private static final int IPVS_DEST_ATTR_PORT = 2;
    private static final int IPVS_DEST_ATTR_FWD_METHOD = 3;
    private static final int IPVS_DEST_ATTR_WEIGHT = 4;
    private static final int IPVS_DEST_ATTR_U_THRESH = 5;
    private static final int IPVS_DEST_ATTR_L_THRESH = 6;
    private static final int IPVS_DEST_ATTR_ACTIVE_CONNS = 7;
    private static final int IPVS_DEST_ATTR_INACT_CONNS = 8;
    private static final int IPVS_DEST_ATTR_PERSIST_CONNS = 9;
    private static final int IPVS_STATS_ATTR_CONNS = 1;
    private static final int IPVS_STATS_ATTR_INPKTS = 2;
    private static final int IPVS_STATS_ATTR_OUTPKTS = 3;
    private static final int IPVS_STATS_ATTR_INBYTES = 4;
    private static final int IPVS_STATS_ATTR_OUTBYTES = 5;
    private static final int IP_VS_SVC_F_PERSISTENT = 0x1;
    private static final int IP_VS_CONN_F_MASQ = 0;

    private static final int SCHEDULER_FLAGS =
            Scheduling.IP_VS_SVC_F_SCHED1 | Scheduling.IP_VS_SVC_F_SCHED2 | Scheduling.IP_VS_SVC_F_SCHED3;
    private static final int ADDRESS_SIZE = 16;

    private ServerCodec() {}

    static Request identify(Claim server, Request out) {
        IpAddress address = server.at().address();
        return out.u16(IPVS_SVC_ATTR_AF, address.family().number())
                .u16(IPVS_SVC_ATTR_PROTOCOL, server.protocol().number())
                .bytes(IPVS_SVC_ATTR_ADDR, Arrays.copyOf(address.bytes(), ADDRESS_SIZE))
                .be16(IPVS_SVC_ATTR_PORT, server.at().port());
    }

    static void describe(Claim server, Scheduling scheduling, Request out) {
        int flags = scheduling.schedulerFlags() | (scheduling.persistenceSeconds() > 0 ? IP_VS_SVC_F_PERSISTENT : 0);
        // Persistence is by single client. IPv4 says so with a mask, and IPv6 with a prefix length.
        int oneClient = server.at().address().family() == IpFamily.IPV4 ? -1 : 128;
        byte[] flagsAndMask = Request.hostOrder(8).putInt(flags).putInt(-1).array();
        identify(server, out)
                .string(IPVS_SVC_ATTR_SCHED_NAME, scheduling.scheduler())
                .bytes(IPVS_SVC_ATTR_FLAGS, flagsAndMask)
                .u32(IPVS_SVC_ATTR_TIMEOUT, scheduling.persistenceSeconds())
                .u32(IPVS_SVC_ATTR_NETMASK, oneClient);
    }

    static void describe(IpPort real, int weight, Request out) {
        out.bytes(IPVS_DEST_ATTR_ADDR, Arrays.copyOf(real.address().bytes(), ADDRESS_SIZE))
                .be16(IPVS_DEST_ATTR_PORT, real.port())
                .u32(IPVS_DEST_ATTR_FWD_METHOD, IP_VS_CONN_F_MASQ)
                .u32(IPVS_DEST_ATTR_WEIGHT, weight)
                .u32(IPVS_DEST_ATTR_U_THRESH, 0)
                .u32(IPVS_DEST_ATTR_L_THRESH, 0);
    }

    static Optional<VirtualServer> virtualServer(Attributes in) throws NetlinkException {
        Optional<Protocol> protocol =
                in.has(IPVS_SVC_ATTR_FWMARK) ? Optional.empty() : Protocol.numbered(in.u16(IPVS_SVC_ATTR_PROTOCOL));
        if (protocol.isEmpty()) {
            return Optional.empty();
        }
        IpFamily family = in.u16(IPVS_SVC_ATTR_AF) == IpFamily.IPV4.number() ? IpFamily.IPV4 : IpFamily.IPV6;
        int flags = in.u32(IPVS_SVC_ATTR_FLAGS);
        Attributes stats = in.nested(IPVS_SVC_ATTR_STATS64);
        IpPort at = new IpPort(address(in.bytes(IPVS_SVC_ATTR_ADDR), family), in.be16(IPVS_SVC_ATTR_PORT));
        int persistence = (flags & IP_VS_SVC_F_PERSISTENT) != 0 ? in.u32(IPVS_SVC_ATTR_TIMEOUT) : 0;
        return Optional.of(new VirtualServer(
                new Claim(protocol.get(), at),
                new Scheduling(in.string(IPVS_SVC_ATTR_SCHED_NAME), flags & SCHEDULER_FLAGS, persistence),
                new VirtualServer.Counters(
                        stats.u64(IPVS_STATS_ATTR_CONNS),
                        stats.u64(IPVS_STATS_ATTR_INPKTS),
                        stats.u64(IPVS_STATS_ATTR_OUTPKTS),
                        stats.u64(IPVS_STATS_ATTR_INBYTES),
                        stats.u64(IPVS_STATS_ATTR_OUTBYTES))));
    }

    static RealServer realServer(Attributes in, Claim server) throws NetlinkException {
        IpFamily family = server.at().address().family();
        return new RealServer(
                new IpPort(address(in.bytes(IPVS_DEST_ATTR_ADDR), family), in.be16(IPVS_DEST_ATTR_PORT)),
                in.u32(IPVS_DEST_ATTR_WEIGHT),
                in.u32(IPVS_DEST_ATTR_FWD_METHOD) == IP_VS_CONN_F_MASQ,
                in.u32(IPVS_DEST_ATTR_ACTIVE_CONNS),
                in.u32(IPVS_DEST_ATTR_INACT_CONNS),
                in.u32(IPVS_DEST_ATTR_PERSIST_CONNS));
    }

    private static IpAddress address(byte[] padded, IpFamily family) {
        return IpAddress.of(Arrays.copyOf(padded, family.bits() / 8));
    }
}
