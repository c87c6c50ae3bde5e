package io.nodeplane.ipvs.kernel;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.netlink.FrameProperties;
import io.nodeplane.netlink.Request;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** What the kernel adds to a server in a dump has the numbers of linux/ip_vs.h. */
public final class ServerProperties {
    private ServerProperties() {}

    public static void check(FuzzedDataProvider data) throws IOException {
        IpPort at = new IpPort(
                IpAddress.of(FrameProperties.address(data.consumeBoolean(), data)), data.consumeInt(0, 0xffff));
        Claim claim = new Claim(data.pickValue(Protocol.values()), at);
        int number = data.consumeInt(0, Integer.MAX_VALUE);
        Request message = new Request("", 0x20, 0);
        if (data.consumeBoolean()) {
            ServerCodec.describe(at, number, message);
            FrameProperties.decodesTo(
                    new RealServer(at, number, true, 7, 8, 9),
                    message.u32(7, 7).u32(8, 8).u32(9, 9),
                    reply -> Optional.of(ServerCodec.realServer(reply.attributesAfter(0), claim)),
                    data);
            return;
        }
        Scheduling scheduling = Scheduling.of(data.pickValue(List.of("rr", "sh", "mh", "lblcr")), number);
        ServerCodec.describe(claim, scheduling, message);
        message.nested(12, counters -> {
            for (int type = 1; type <= 5; type++) {
                counters.bytes(type, Request.hostOrder(8).putLong(type).array());
            }
        });
        FrameProperties.decodesTo(
                new VirtualServer(claim, scheduling, new VirtualServer.Counters(1, 2, 3, 4, 5)),
                message,
                reply -> ServerCodec.virtualServer(reply.attributesAfter(0)),
                data);
    }
}
