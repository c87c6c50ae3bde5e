package io.nodeplane.conntrack;

import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Reply;
import io.nodeplane.netlink.Request;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/** The conntrack table, through the kernel's ctnetlink protocol. */
final class Ctnetlink implements FlowTable {
    private static final int NFNL_SUBSYS_CTNETLINK = 1 << 8;
    private static final int IPCTNL_MSG_CT_GET = 1;
    private static final int IPCTNL_MSG_CT_DELETE = 2;
    private static final int IPCTNL_MSG_CT_GET_STATS = 5;
    private static final int CTA_TUPLE_ORIG = 1;
    private static final int CTA_TUPLE_REPLY = 2;
    private static final int CTA_ID = 12;
    private static final int CTA_ZONE = 18;
    private static final int CTA_FILTER = 25;
    private static final int CTA_FILTER_ORIG_FLAGS = 1;
    private static final int CTA_FILTER_FLAG_CTA_PROTO_NUM = 1 << 3;
    private static final int CTA_TUPLE_IP = 1;
    private static final int CTA_TUPLE_PROTO = 2;
    private static final int CTA_TUPLE_ZONE = 3;
    private static final int CTA_IP_V4_SRC = 1;
    private static final int CTA_IP_V4_DST = 2;
    private static final int CTA_IP_V6_SRC = 3;
    private static final int CTA_IP_V6_DST = 4;
    private static final int CTA_PROTO_NUM = 1;
    private static final int CTA_PROTO_SRC_PORT = 2;
    private static final int CTA_PROTO_DST_PORT = 3;
    private static final int NFGENMSG_SIZE = 4;
    private static final byte AF_INET = 2;
    private static final byte AF_INET6 = 10;
    private static final int IPPROTO_UDP = 17;

    private static final int DELETES_IN_MEMORY = 1024;

    private final byte family;
    private final int sourceAttribute;
    private final int destinationAttribute;

    Ctnetlink(StandardProtocolFamily family) {
        boolean v4 = family == StandardProtocolFamily.INET;
        this.family = v4 ? AF_INET : AF_INET6;
        this.sourceAttribute = v4 ? CTA_IP_V4_SRC : CTA_IP_V6_SRC;
        this.destinationAttribute = v4 ? CTA_IP_V4_DST : CTA_IP_V6_DST;
    }

    /** Asks a harmless question, which also makes the kernel load its conntrack modules. */
    void probe() throws NetlinkException {
        try (Netlink netlink = new Netlink(Netlink.NETLINK_NETFILTER)) {
            netlink.execute(request("reach conntrack over netlink", IPCTNL_MSG_CT_GET_STATS));
        }
    }

    @Override
    public int deleteIf(Predicate<UdpFlow> stale) throws IOException {
        // Two sockets, because one that is in the middle of a dump can carry nothing else.
        try (Netlink reader = new Netlink(Netlink.NETLINK_NETFILTER);
                Netlink writer = new Netlink(Netlink.NETLINK_NETFILTER)) {
            List<Request> deletes = new ArrayList<>();
            AtomicInteger deleted = new AtomicInteger();
            boolean whole = reader.stream(listUdp(), reply -> {
                decode(reply).filter(stale).map(this::delete).ifPresent(deletes::add);
                if (deletes.size() == DELETES_IN_MEMORY) {
                    deleted.addAndGet(writer.execute(deletes));
                    deletes.clear();
                }
            });
            deleted.addAndGet(writer.execute(deletes));
            if (!whole) {
                throw new NetlinkException("list every conntrack entry", Errno.EINTR, "");
            }
            return deleted.get();
        }
    }

    /** Kernels before 5.8 ignore the filter and send everything, so {@link #decode} checks the protocol again. */
    private Request listUdp() {
        return request("list conntrack entries", IPCTNL_MSG_CT_GET)
                .nested(
                        CTA_TUPLE_ORIG,
                        tuple -> tuple.nested(CTA_TUPLE_PROTO, proto -> proto.u8(CTA_PROTO_NUM, IPPROTO_UDP)))
                .nested(CTA_FILTER, filter -> filter.u32(CTA_FILTER_ORIG_FLAGS, CTA_FILTER_FLAG_CTA_PROTO_NUM));
    }

    private Request delete(UdpFlow flow) {
        Request delete = request("delete a conntrack entry", IPCTNL_MSG_CT_DELETE)
                .tolerating(Errno.ENOENT)
                .nested(CTA_TUPLE_ORIG, tuple -> encodeTuple(flow.client(), flow.destination(), tuple))
                .be32(CTA_ID, flow.id());
        // A kernel built without zones refuses the attribute, even for zone 0.
        return flow.zone() == 0 ? delete : delete.be16(CTA_ZONE, flow.zone());
    }

    private void encodeTuple(InetSocketAddress source, InetSocketAddress destination, Request tuple) {
        byte[] from = source.getAddress().getAddress();
        byte[] to = destination.getAddress().getAddress();
        tuple.nested(CTA_TUPLE_IP, ip -> ip.bytes(sourceAttribute, from).bytes(destinationAttribute, to));
        tuple.nested(
                CTA_TUPLE_PROTO,
                proto -> proto.u8(CTA_PROTO_NUM, IPPROTO_UDP)
                        .be16(CTA_PROTO_SRC_PORT, source.getPort())
                        .be16(CTA_PROTO_DST_PORT, destination.getPort()));
    }

    Optional<UdpFlow> decode(Reply reply) throws NetlinkException {
        Attributes entry = reply.attributesAfter(NFGENMSG_SIZE);
        Attributes original = entry.nested(CTA_TUPLE_ORIG);
        if (original.nested(CTA_TUPLE_PROTO).u8(CTA_PROTO_NUM) != IPPROTO_UDP) {
            return Optional.empty();
        }
        int zone = 0;
        if (entry.has(CTA_ZONE)) {
            zone = entry.be16(CTA_ZONE);
        } else if (original.has(CTA_TUPLE_ZONE)) {
            zone = original.be16(CTA_TUPLE_ZONE);
        }
        return Optional.of(new UdpFlow(
                end(original, sourceAttribute, CTA_PROTO_SRC_PORT),
                end(original, destinationAttribute, CTA_PROTO_DST_PORT),
                end(entry.nested(CTA_TUPLE_REPLY), sourceAttribute, CTA_PROTO_SRC_PORT),
                zone,
                entry.be32(CTA_ID)));
    }

    private static InetSocketAddress end(Attributes tuple, int addressAttribute, int portAttribute)
            throws NetlinkException {
        return new InetSocketAddress(
                tuple.nested(CTA_TUPLE_IP).address(addressAttribute),
                tuple.nested(CTA_TUPLE_PROTO).be16(portAttribute));
    }

    private Request request(String action, int command) {
        return new Request(action, NFNL_SUBSYS_CTNETLINK | command, 0).header(family);
    }
}
