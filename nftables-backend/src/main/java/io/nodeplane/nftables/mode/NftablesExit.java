package io.nodeplane.nftables.mode;

import io.nodeplane.core.mode.SeparateTablesExit;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.kernel.NetlinkTable;
import io.nodeplane.nftables.kernel.TableMonitor;
import java.io.IOException;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes the table off a node that runs another mode now. Conntrack carries its open connections on. */
final class NftablesExit extends SeparateTablesExit {
    private static final Logger log = LoggerFactory.getLogger(NftablesExit.class);

    private final NetlinkTable table;

    NftablesExit(IpFamily family) {
        this.table = NetlinkTable.unwatched(family);
    }

    static void removeAtOnce(IpFamily family) throws IOException {
        try (NetlinkTable table = NetlinkTable.unwatched(family)) {
            table.removeIfExists();
        }
        Bridge.remove(family, TableMonitor.disabled());
    }

    @Override
    protected boolean rulesExist() throws IOException {
        return table.hasChain(Layout.NAT_OUTPUT);
    }

    @Override
    protected Set<IpPort> remove(boolean draining) throws IOException {
        Set<IpPort> udpFrontends = Set.of();
        if (table.exists()) {
            udpFrontends = UdpFrontends.in(table);
            table.commit(Edit.removeTable());
            log.info("Removed the {} table of nftables mode", table.family());
        }
        Bridge.remove(table.family(), TableMonitor.disabled());
        return udpFrontends;
    }
}
