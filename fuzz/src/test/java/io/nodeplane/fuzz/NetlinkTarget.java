package io.nodeplane.fuzz;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.nodeplane.conntrack.FlowProperties;
import io.nodeplane.ipset.EntryProperties;
import io.nodeplane.ipvs.kernel.ServerProperties;
import io.nodeplane.netlink.FrameProperties;
import io.nodeplane.nftables.kernel.ElementProperties;

public final class NetlinkTarget {
    private NetlinkTarget() {}

    public static void fuzzerTestOneInput(FuzzedDataProvider data) throws Throwable {
        switch (data.consumeInt(0, 6)) {
            case 0 -> FrameProperties.anyDatagramIsReadOrMalformed(data.consumeRemainingAsBytes());
            case 1 -> FrameProperties.attributesComeBack(data);
            case 2 -> FlowProperties.check(data);
            case 3 -> EntryProperties.check(data);
            case 4 -> ElementProperties.check(data);
            case 5 -> ElementProperties.checkDeclaration(data);
            default -> ServerProperties.check(data);
        }
    }
}
