package io.nodeplane.conntrack;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.nodeplane.netlink.FrameProperties;
import io.nodeplane.netlink.Request;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;

public final class FlowProperties {
    private FlowProperties() {}

    public static void check(FuzzedDataProvider data) throws IOException {
        boolean v6 = data.consumeBoolean();
        UdpFlow flow =
                new UdpFlow(end(v6, data), end(v6, data), end(v6, data), data.consumeInt(0, 0xffff), data.consumeInt());
        Request entry = new Request("", 0x100, 0)
                .header((byte) 0)
                .nested(1, tuple -> tuple(v6, flow.client(), flow.destination(), tuple))
                .nested(2, tuple -> tuple(v6, flow.backend(), flow.client(), tuple))
                .be16(18, flow.zone())
                .be32(12, flow.id());
        Ctnetlink table = new Ctnetlink(v6 ? StandardProtocolFamily.INET6 : StandardProtocolFamily.INET);
        FrameProperties.decodesTo(flow, entry, table::decode, data);
    }

    private static InetSocketAddress end(boolean v6, FuzzedDataProvider data) throws IOException {
        return new InetSocketAddress(FrameProperties.address(v6, data), data.consumeInt(0, 0xffff));
    }

    /** The numbers are those of linux/netfilter/nfnetlink_conntrack.h. */
    private static void tuple(boolean v6, InetSocketAddress from, InetSocketAddress to, Request out) {
        out.nested(
                        1,
                        ip -> ip.bytes(v6 ? 3 : 1, from.getAddress().getAddress())
                                .bytes(v6 ? 4 : 2, to.getAddress().getAddress()))
                .nested(
                        2,
                        protocol -> protocol.u8(1, 17).be16(2, from.getPort()).be16(3, to.getPort()));
    }
}
