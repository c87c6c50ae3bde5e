package io.nodeplane.ipset;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.nodeplane.netlink.FrameProperties;
import io.nodeplane.netlink.Request;
import java.io.IOException;
import java.util.Optional;

public final class EntryProperties {
    private EntryProperties() {}

    public static void check(FuzzedDataProvider data) throws IOException {
        SetType type = data.pickValue(SetType.values());
        boolean v6 = data.consumeBoolean();
        var first = new SetEntry.IpAndPort(
                FrameProperties.address(v6, data), data.consumeInt(0, 255), data.consumeInt(0, 0xffff));
        SetEntry entry = switch (type) {
            case BITMAP_PORT -> new SetEntry.Port(first.port());
            case HASH_IP -> new SetEntry.Ip(first.ip());
            case HASH_IP_PORT -> first;
            case HASH_IP_PORT_IP -> new SetEntry.WithIp(first, FrameProperties.address(v6, data));
            case HASH_IP_PORT_NET ->
                new SetEntry.WithNet(first, FrameProperties.address(v6, data), data.consumeInt(1, v6 ? 128 : 32));
        };
        FrameProperties.decodesTo(
                entry,
                EntryCodec.encode(entry, new Request("", 0x600, 0)),
                reply -> Optional.of(EntryCodec.decode(type, reply.attributesAfter(0))),
                data);
    }
}
